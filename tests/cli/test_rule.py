import shapecheck_rules


def test_the_list_has_every_rule_with_its_severity_and_summary(cli):
    status, out, _ = cli("rule")
    rows = {name: rest for name, *rest in (line.split(None, 2) for line in out.splitlines())}
    assert (status, tuple(rows)) == (0, shapecheck_rules.names())
    assert rows["unused-ignore"][0] == "warning"
    assert rows["unused-ignore"][1].endswith("names no rule. (opt-in)")
    assert all(len(rest) == 2 for rest in rows.values())


def test_one_rule_is_its_page(cli):
    assert cli("rule", "target-leak") == (0, shapecheck_rules.page("target-leak"), "")
