from events.cards import CardCreated
from events.values import Priority
from orchestrator.domain.evolve import new_card
from orchestrator.domain.remedies import remedy_for
from orchestrator.domain.waits import Cause
from orchestrator.operations.reporting import WORST_FIRST


def test_every_cause_that_needs_a_person_has_its_place_in_the_list():
    card = new_card("spt_1", CardCreated("prj_1", 1, "a", "", Priority.MEDIUM, "task"), 0, "user:tester")
    assert {cause for cause in Cause if remedy_for(card, cause).needs_a_person} == set(WORST_FIRST)
