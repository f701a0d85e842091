import copy

import pytest

from jupyter_agent.kernel.analysis.lookonly.allowlist import allow_list

IMPORT = "import plotly.express as px\n"
SETTINGS = {
    "titles": {"sales": "Sales"},
    "hovers": {"cost": ":.1f"},
    "hovered": ["cost"],
    "orders": {"region": ["s", "n"]},
    "colours": {"n": "red"},
    "edges": {"l": 0},
}


def test_every_listed_chart_passes_and_leaves_its_data_and_settings_alone(world):
    pytest.importorskip("plotly")
    world.namespace |= copy.deepcopy(SETTINGS)
    styled = "color='region', labels=titles, hover_data=hovers, color_discrete_map=colours"
    arguments = {
        "imshow": "matrix, labels=titles",
        "density_heatmap": "df, 'cost', 'sales', category_orders=orders, hover_data=hovers",
        "pie": "df, 'region', 'sales', color='won', hover_data=hovered, category_orders=orders",
        "scatter_matrix": f"df, dimensions=['cost', 'sales'], {styled}",
        **dict.fromkeys(["treemap", "sunburst"], f"df, path=['region'], values='sales', {styled}"),
    }
    for name in allow_list().calls("plotly.express"):
        given = arguments.get(name, f"df, 'region', 'sales', category_orders=orders, {styled}")
        source = f"{IMPORT}px.{name}({given}).update_layout(margin=edges).update_xaxes(title='x')"
        assert world.judge(source).why == ""
        world.run(source)
    assert world.changes() == []
    assert {name: world.namespace[name] for name in SETTINGS} == SETTINGS


@pytest.mark.parametrize(
    "source",
    [
        "px.bar(df).write_html('f')",
        "px.bar(df).show('iframe')",
        "px.bar(df).show(renderer='browser')",
        "px.bar(df).update_layout(images=[prices])",
        "px.bar(df).update_layout({'images': [prices]})",
        "px.bar(df, template={'layout': prices})",
        "px.scatter_map(df)",
        "px.defaults.width = 1",
    ],
)
def test_chart_that_could_write_a_file_or_load_an_address_asks(world, source):
    assert not world.judge(IMPORT + source).looks_only
