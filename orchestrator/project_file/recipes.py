"""The `goose:` block of an agent."""

from pathlib import Path, PurePosixPath

from events.config import Recipe
from orchestrator.project_file.paths import absolute
from orchestrator.project_file.problems import Problem, quoted
from orchestrator.project_file.repositories import read_repositories
from orchestrator.project_file.schema import GooseSection, SpecSection


def read_recipes(goose: GooseSection | None, spec: SpecSection, folder: Path) -> tuple[Recipe, ...]:
    if goose is None:
        return ()
    repository = _repository(goose, spec, folder)
    recipes: dict[str, Recipe] = {}
    for recipe in goose.recipes:
        path = PurePosixPath(recipe.path)
        if path.is_absolute() or ".." in path.parts:
            raise Problem(
                recipe.line("path"),
                f"the recipe {quoted(recipe.path)} lies outside its repository",
                "give its path from the top of the repository",
            )
        if recipe.name in recipes:
            raise Problem(
                recipe.line("name"),
                f"two recipes are named {quoted(recipe.name)}",
                "give each its own `name`",
            )
        recipes[recipe.name] = Recipe(recipe.name, str(path), repository)
    return tuple(recipes.values())


def _repository(goose: GooseSection, spec: SpecSection, folder: Path) -> int:
    if not (url := goose.recipe_repo_url):
        return 0
    for index, repository in enumerate(read_repositories(spec, folder)):
        if repository.url in (url, absolute(url, folder)):
            return index
    raise Problem(
        goose.line("recipe_repo_url"),
        "`recipe_repo_url` is not one of the project's repositories",
        "add it under `repositories`, and write its `url` the same way in both places",
    )
