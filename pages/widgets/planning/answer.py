"""What the plan earns, and whether to ship it."""

from contextlib import suppress
from functools import partial

import streamlit as st

from pages.state.plan_state import PlanState
from pages.widgets.cards import ADVICE_BOXES
from pages.widgets.live_budget import Scene, first_budget, live_budget
from pages.widgets.messages import plain, show_notices, showing_bad_input, worded
from pages.widgets.text_table import text_table
from shadowprice.errors import InputError
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.wording import log_sentence
from shadowprice.reports.cards import plan_card
from shadowprice.reports.colours import offer_colour
from shadowprice.reports.plans import outcomes_table, rules_sentence, slice_sentence

_VERDICT_BOXES = {
    "targeting-helps": st.success,
    "no-evidence": st.info,
    "untargeted-is-better": st.warning,
}


def show_plan(state: PlanState) -> Allocation | None:
    waiting = st.container()  # For spinners, which would otherwise move the slider.
    with waiting:
        campaign, choices = state.campaign(), state.choices
    margin = campaign.profits.usable(choices.margin)
    plan = best = None
    total = first_budget(state.key, campaign.curve) if choices.budget is None else choices.budget
    with waiting, showing_bad_input():
        plan = state.plan(total)
        total = plan.budget
    with waiting, suppress(InputError):
        best = state.best_budget()
    scene = Scene(
        curve=state.curve(),
        groups={label: offer_colour(arm) for arm, label in enumerate(state.run.labels)},
        people=len(campaign),
        units=state.units,
        margin=margin.worth if margin else None,
        break_even=campaign.break_even_line(margin) if margin else None,
        best_budget=best,
        list_costs=campaign.list_costs,
        currency=choices.currency,
        is_rough=campaign.constraints is not None,
    )
    live_budget(state.key, scene, total, state.set_budget, plan)
    if plan:
        _verdicts(state, plan)
    return plan


def _verdicts(state: PlanState, plan: Allocation) -> None:
    notices, units = plan.notices, plan.units
    if plan.advice:
        lead, *notices = notices
        (st.info if plan.advice.is_reached else st.warning)(worded(lead.text))
    people = f"'{state.file.path.name}'" if state.file else "the experiment's own people"
    st.caption(plain(f"About this plan, from the run '{state.folder.path.name}', for {people}:"))
    _VERDICT_BOXES[plan.verdict](plain(plan.explanation))
    if found := plan.sensitivity:
        notices = [x for x in notices if x.text != found.explanation]
        st.warning(worded(found.explanation), icon=":material/visibility_off:")
        if (share := found.slice_share) and plan.terms.explore < share:
            set_slice = partial(state.set_terms, explore=share)
            st.button(f"Randomise {share:.0%} to test it", on_click=set_slice)
    with st.container(), showing_bad_input():
        card = plan_card("", plan.against(state.current_policy()))
        is_value_missing = card.advice == "not-judged" and not plan.margin
        hint = " That is under 'Goal and margin', below." * is_value_missing
        ADVICE_BOXES[card.advice](worded(card.brief + hint))
    if plan.gain_from_log:
        st.write(plain(log_sentence(plan.gain_from_log, units)))
    if plan.exploration:
        st.write(plain(slice_sentence(plan.exploration, units)))
    if plan.terms.rules:
        st.write(plain(f"Rules: {'; '.join(map(str, plan.terms.rules))}."))
    if plan.rules_effect:
        st.write(plain(rules_sentence(plan.rules_effect, units)))
    text_table(outcomes_table(plan))
    show_notices(notices)
