import shadowprice
from tests.helpers import TOY, toy


def test_the_report_is_self_contained_and_keeps_text_as_text():
    label = "<script>alert(1)</script>"
    table = toy().replace({"offer": {"big": label}})
    run = shadowprice.train(table, **TOY, arm_cost={"small": 2, label: 5})
    plan = shadowprice.allocate(
        run, table, 900, margin=0.9, revenue_is="gross", rules=[f"count of {label} >= 9"]
    )
    page = shadowprice.report(plan)
    assert "&lt;script&gt;" in page
    assert not any(outside in page for outside in ("<script", "http", "src="))
    for part in (
        f"a profit of {plan.profit.estimate:,.0f}",
        "<svg",
        "Rules",
        "SHA-256",
        "outcome window",
    ):
        assert part in page
