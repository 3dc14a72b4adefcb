from lxml import html


def get_page_text(response):
    """Return the text of the page in `response`, with whitespace collapsed to single spaces."""
    assert response.status_code == 200
    return " ".join(" ".join(html.fromstring(response.text).xpath("//body//text()")).split())


def build_decision_form(outcome, **fields):
    """Return the decision form's POST data for `outcome`, as a browser sends it."""
    return {
        "outcome": outcome,
        "comment": "Considered.",
        "conditions-TOTAL_FORMS": 1,
        "conditions-INITIAL_FORMS": 0,
    } | fields
