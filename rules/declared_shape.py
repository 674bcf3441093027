from shapecheck.core.findings import Severity
from shapecheck.core.rule import Rule
from shapecheck_rules._declared import check_declarations

rule = Rule("declared-shape", Severity.ERROR)
check_declarations(rule)
