import pytest

from events.config import Limits, ProjectConfig, RepositoryConfig
from events.projects import ProjectConfigured
from orchestrator.home import Home
from orchestrator.operations.engine import Engine
from orchestrator.settings import Settings


@pytest.fixture
def engine(tmp_path, each_database_url):
    """A home with one project, `prj`."""
    engine = Engine(Home(tmp_path / "home"), Settings(database_url=each_database_url), durable=False)
    config = ProjectConfig("test", repositories=(RepositoryConfig("/repo", "main"),), limits=Limits(review=0))
    with engine.write() as transaction:
        transaction.append("prj", 1, "prj", ProjectConfigured(config), "user:tester")
    yield engine
    engine.close()
