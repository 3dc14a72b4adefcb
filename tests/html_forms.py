from django.utils.datastructures import MultiValueDict
from lxml import html


def read_form(response, **changes):
    """Return the data that a browser would submit from the page's main POST form, with `changes` applied."""
    assert response.status_code == 200
    page = html.fromstring(response.text)
    for template in page.xpath("//template"):
        template.drop_tree()
    form = page.xpath("//*[@id='content']//form[@method='post']")[0]
    data = MultiValueDict()
    for name, value in form.form_values():
        data.appendlist(name, value.removeprefix("\n"))
    return {name: values[0] if len(values) == 1 else values for name, values in data.lists()} | changes
