import pytest

from orchestrator.web.joining import joined


def test_a_module_comes_after_those_that_it_imports():
    main = 'import { one } from "./parts/a.js";\nimport lib from "../vendor/lib.js";\nlib(one);'
    code = joined(("js/main.js", main), ("js/parts/a.js", "export const one = 1;"))
    assert code.index("return { one };") < code.index("const { one } = $js$parts$a$js;")
    assert 'import * as $vendor$lib$js from "./vendor/lib.js";' in code


@pytest.mark.parametrize(
    "line", ["export let a = 1;", 'import { a as b } from "./a.js";', 'import "./a.js";']
)
def test_a_form_that_would_change_its_meaning_is_refused(line):
    with pytest.raises(ValueError, match=r"js/main\.js has a form"):
        joined(("js/main.js", line))
