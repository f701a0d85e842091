import pytest

from jupyter_agent.kernel.snapshots.reversal import Reversal

SALES = """
sales = pd.DataFrame({
    'id': [1, 2, 3, 4], 'price': pd.Series(['1', 'n/a', None, '4'], dtype=object),
    'cost': [1., None, 3, 4],
})
keys = pd.DataFrame({'id': [1, 1, 2, 3, 4], 'tag': list('abcde')})
polar = pl.DataFrame({'id': [1, 2], 'price': ['1', 'n/a']})
n = 1; v = [1]; a = np.ones(3)
"""
MULTIPLIED = " ⚠ the join multiplied rows (4 → 5): are its keys unique?"


@pytest.mark.parametrize(
    ("script", "receipt"),
    [
        (
            "sales = sales.dropna(subset='price').assign(margin=1)\n"
            "sales['price'] = pd.to_numeric(sales.price, errors='coerce')",
            "sales: 4 → 3 rows, + margin, price object → float64,"
            " 1 value changed in price ('n/a' → null), 1 new null"
            " ⚠ 1 value coerced to null in price ('n/a')",
        ),
        ("sales = sales[sales.id > 1]", "sales: 4 → 3 rows"),
        ("sales.loc[0, 'cost'] = None", "sales: 1 value changed in cost (1.0 → null), 1 new null"),
        (
            "sales['cost'] = sales.cost.fillna(0)",
            "sales: 1 value changed in cost (null → 0.0), 1 null filled",
        ),
        (
            "sales['id'] = sales.id.where(sales.id > 1)",
            "sales: id int64 → float64, 1 value changed in id (1 → null), 1 new null",
        ),
        ("del sales['cost']", "sales: − cost"),
        (
            "sales.columns = sales.columns.str.upper()\nsales = sales[sales.ID > 1]",
            "sales: 4 → 3 rows, renamed 3 columns (id → ID, price → PRICE, cost → COST)",
        ),
        ("sales = sales.rename(columns={'id': 'n'})", "sales: renamed 1 column (id → n)"),
        ("polar = polar.rename({'id': 'n'})", "polar: renamed 1 column (id → n)"),
        ("sales['twice'] = sales.pop('cost').fillna(0) * 2", "sales: + twice, − cost"),
        ("sales = sales.copy()", "sales: replaced, same values"),
        ("sales = sales.iloc[::-1]", "sales: rows reordered"),
        ("sales = sales.merge(keys)", "sales: 4 → 5 rows, index reset, + tag" + MULTIPLIED),
        ("both = sales.merge(keys, on='id')", "both: new, DataFrame 5×4" + MULTIPLIED),
        ("both = pd.merge(sales, keys)", "both: new, DataFrame 5×4" + MULTIPLIED),
        ("both = keys.merge(sales)", "both: new, DataFrame 5×4"),
        (
            "sales = pd.concat([sales, sales]); ','.join('ab')",
            "sales: 4 → 8 rows, 2 nulls in the added rows",
        ),
        (
            "sales = sales.merge(keys[2:], how='left')",
            "sales: + tag, 1 null in the new column"
            " ⚠ unmatched keys (1) in 1 of 4 left rows, kept with nulls",
        ),
        (
            "clean = sales.copy()\nclean['price'] = pd.to_numeric(clean.price, errors='coerce')",
            "clean: new, DataFrame 4×3 ⚠ 1 value coerced to null in price ('n/a')",
        ),
        (
            "polar = polar.with_columns(pl.col('price').cast(pl.Int64, strict=False))",
            "polar: price String → Int64, 1 value changed in price ('n/a' → null), 1 new null"
            " ⚠ 1 value coerced to null in price ('n/a')",
        ),
        ("n = 2", "n: 1 → 2"),
        ("n = 'x' * 100", "n: 1 → str of 100 characters"),
        ("n = 10 ** 5000", "n: 1 → int"),
        ("del n", "n: deleted"),
        ("v.append(2)", "v: 1 → 2 items"),
        (
            "a[0] = np.nan",
            "a: changed in place, ndarray 3 float64, 1 value changed (1.0 → NaN), 1 new NaN",
        ),
        ("import os; from math import pi; from json import loads", "pi: new, 3.14159"),
        ("k = 'a'; r = {k: 1}", "new names: k, r"),
        ("for k in 'a': r = {k: 1}; tmp = r\nlast = r", "new names: r, last"),
        ("with open(__import__('os').devnull) as f: text = f.read()", "text: new, ''"),
        ("for n in (5, 6): _twice = 2 * n", "n: 1 → 6"),
        ("api_key = 'hunter2'", "api_key: new, str (hidden)"),
        ("url = 'pg://me:hunter2@db'", "url: new, str (hidden)"),
    ],
)
def test_a_receipt_says_what_changed(desk, script, receipt):
    assert desk(SALES).run(script).receipts == (receipt,)


def test_a_new_column_is_compared_with_its_frame_as_that_was(desk):
    script = "num = pd.to_numeric(sales.price, errors='coerce')\nsales['price'] = num.fillna(3)"
    receipt = next(each for each in desk(SALES).run(script).receipts if each.startswith("num"))
    assert receipt == "num: new, Series 4 float64 ⚠ 1 value coerced to null in price ('n/a')"


@pytest.mark.parametrize(
    "script",
    [
        "df = pd.get_dummies(df)",
        "df = df.set_index('name').T",
        "wide = wide.drop(columns='PLANTED')",
        "wide['PLANTED'] = wide.PLANTED.astype(float).where(wide.PLANTED < 0)",
        "x = df.name[0]; y = df.pay.sum(); n = int(df.pay[0])",
        "row = df.set_index('name').iloc[0]",
        "p = p.cast({'name': pl.Enum(['PLANTED'])}); q = p['name']",
        "globals()[df.name[0]] = other = 1",
    ],
)
def test_schema_receipts_hold_no_value_and_no_label(desk, script):
    d = desk(
        "df = pd.DataFrame({'name': ['PLANTED'], 'pay': [98765]}); n = 1\n"
        "wide = df.set_index('name').T; p = pl.DataFrame({'name': ['PLANTED']})"
    )
    committed = d.run(script)
    assert len(committed.schema_receipts) == len(committed.receipts) > 0
    assert not [line for line in committed.schema_receipts if "PLANT" in line or "765" in line]


@pytest.mark.parametrize(
    ("script", "also"),
    [
        ("parts['x']['a'] = 5", ["df: 1 value changed in a (1 → 5)"]),
        ("parts['xs'].append(2)", ["xs: 1 → 2 items"]),
        ("row += 1", ["grid: may have changed, since it shares memory with an array that did"]),
        ("parts['y'] = 1", []),
        ("row = row + 1", []),
    ],
)
def test_a_variable_that_changes_through_another_is_named(desk, script, also):
    d = desk(
        "df = pd.DataFrame({'a': [1]}); xs = [1]; parts = {'x': df, 'xs': xs}\n"
        "grid = np.zeros((2, 3)); row, other_row = grid"
    )
    committed = d.run(script)
    assert list(committed.receipts[1:]) == also
    back = [line.replace("1 → 5", "5 → 1").replace("1 → 2 items", "2 → 1 item") for line in also]
    assert list(undo_receipts(d, committed)[1:]) == back


def undo_receipts(d, committed):
    reversal = Reversal(d.snapshots, [committed.change], set())
    return reversal.receipts(committed.change.undo().restored)


@pytest.mark.parametrize("count", [100, 101])
def test_past_a_hundred_changed_arrays_a_receipt_says_what_it_did_not_look_at(desk, count):
    d = desk(f"arrays = [np.zeros(2) for _ in range({count})]; apart = np.zeros(2)")
    committed = d.run("for each in arrays: each += 1")
    for receipts in (committed.receipts, undo_receipts(d, committed)):
        is_admitted = receipts[-1].startswith("too many arrays changed to check whether apart ")
        assert is_admitted == (count > 100)


def test_a_sort_inside_a_function_is_not_taken_for_changed_values(desk):
    d = desk(
        "df = pd.DataFrame({'g': list('aaabbb'), 'id': list('uvwxyz'), 'x': [3, 2, 1, 6, 5, 4]})\n"
        "def clean(t): return t.sort_values('x', ignore_index=True).assign(x=0)"
    )
    committed = d.run("df = clean(df)")
    for (receipt,) in (committed.receipts, undo_receipts(d, committed)):
        assert receipt.startswith("df: rows reordered, index reset, 6 values changed in x")


def test_receipts_stay_short_and_frames_come_first(desk):
    d = desk("df = pd.DataFrame(np.zeros((2, 10_000)))")
    many = "".join(f"v{number} = np.ones(1); n{number} = 1\n" for number in range(100))
    receipts = d.run(many + "df = df.add_prefix('x' * 200)").receipts
    assert receipts[0].startswith("df: renamed 10,000 columns (0 → xx")
    assert receipts[-2:] == ("… and 81 more variables", "new names: n0, n1, n2, n3, n4 and 95 more")
    assert len("".join(receipts)) < 1000


TYPED = """
df = pd.DataFrame({'g': pd.Categorical(list('ab')), 'x': [1, 2]})
by_g = df.set_index('g')
ts = pd.Series([1, 2, 3], pd.to_datetime(['2020-01-01', '2020-01-02', '2020-01-03']))
"""


@pytest.mark.parametrize(
    ("script", "receipt", "state"),
    [
        (
            "df['g'] = df.g.cat.reorder_categories(['b', 'a'])",
            "df: g categories reordered ('b', 'a')",
            "list(df.g.cat.categories)",
        ),
        ("df['g'] = df.g.cat.as_ordered()", "df: g ordered False → True", "df.g.cat.ordered"),
        (
            "by_g.index = by_g.index.reorder_categories(['b', 'a'])",
            "by_g: index categories reordered ('b', 'a')",
            "list(by_g.index.categories)",
        ),
        ("ts.index.freq = 'D'", "ts: index frequency None → 'D'", "ts.index.freqstr"),
        ("ts.index.name = 'day'", "ts: index name None → 'day'", "ts.index.name"),
        ("ts.name = 'n'", "ts: name None → 'n'", "ts.name"),
        ("df.attrs['unit'] = 'kg'", "df: attrs {} → {'unit': 'kg'}", "dict(df.attrs)"),
        ("df.index = df.index.astype(float)", "df: index type int64 → float64", "df.index.dtype"),
    ],
)
def test_a_change_that_touches_no_value_has_a_receipt_and_is_put_back(desk, script, receipt, state):
    check_is_seen(desk(TYPED), script, receipt, state)


def test_a_coordinate_system_has_a_receipt_and_is_put_back(desk):
    pytest.importorskip("geopandas")
    d = desk("import geopandas as gp; gdf = gp.GeoDataFrame(geometry=gp.points_from_xy([1], [2]))")
    check_is_seen(d, "gdf.crs = 'EPSG:4326'", "gdf: geometry crs None → 'EPSG:4326'", "gdf.crs")


def check_is_seen(d, script, receipt, state):
    was = d[state]
    assert d.fail(script).restored == (receipt.partition(":")[0],)
    assert d[state] == was
    committed = d.run(script)
    assert committed.receipts == (receipt,) and d[state] != was
    committed.change.undo()
    assert d[state] == was


@pytest.mark.parametrize(
    ("script", "warns"),
    [
        ("df['zip'] = pd.to_numeric(df.zip)", True),
        ("df = df.astype({'zip': float}).sort_values('zip')", True),
        ("p = p.cast({'zip': pl.Int64})", True),
        ("df = df[:1].astype({'zip': int})", False),
        ("df = df[:0].astype({'zip': int})", False),
        ("df['zip'] = df.zip.str.len()", False),
        ("df['month'] = df.month.astype(int)", False),
    ],
)
def test_a_receipt_warns_when_codes_lose_their_leading_zeros(desk, script, warns):
    columns = {"zip": ["55249", "07420"], "month": ["01", "12"]}
    (receipt,) = (
        desk(f"df = pd.DataFrame({columns}); p = pl.DataFrame({columns})").run(script).receipts
    )
    assert (
        ("leading zeros" in receipt)
        == ("⚠ leading zeros lost in zip ('07420')" in receipt)
        == warns
    )


@pytest.mark.parametrize(
    ("name", "warns"), [("route_id", True), ("state", True), ("birth_day", False), ("MM", False)]
)
def test_two_digits_are_a_code_unless_they_are_part_of_a_time(desk, name, warns):
    made = desk(f"df = pd.DataFrame({{{name!r}: ['12', '07']}})")
    (receipt,) = made.run("df = df.astype(int)").receipts
    assert (f"⚠ leading zeros lost in {name} ('07')" in receipt) == warns


CODES = """
df = pd.DataFrame({'n': [1, 200, 300], 'g': ['a', 'b', None], 'v': ['x,y', 'z', 'u,w']})
gaps = pd.DataFrame({'n': pd.array([None, 200, 3], 'Int64'), 'f': [1.5, None, 1e10]})
polar, a, s = pl.DataFrame({'n': [None, 200, 3]}), np.array([1, 200]), df.g.copy()
"""
WRAPPED = "2 values overflowed int8 in {} (200 → -56, 300 → 44)"
UNMAPPED = "1 value became null in {} ('b'): does the .map() cover every value?"


@pytest.mark.filterwarnings("ignore:overflow encountered")
@pytest.mark.parametrize(
    ("script", "warning"),
    [
        ("df['n'] = df.n.astype('int8')", WRAPPED.format("n")),
        ("df['small'] = df.n.astype('int8')", WRAPPED.format("small")),
        ("new = df.astype({'n': 'int8'})", WRAPPED.format("n")),
        ("df = df[df.n > 1].astype({'n': 'int8'})", WRAPPED.format("n")),
        (
            "gaps['f'] = gaps.f.astype('float16')",
            "1 value overflowed float16 in f (10000000000.0 → inf)",
        ),
        (
            "polar = polar.select(pl.col('n').cast(pl.Int8, wrap_numerical=True))",
            "1 value overflowed Int8 in n (200 → -56)",
        ),
        ("a = a.astype('int8')", "1 value overflowed int8"),
        ("df['n'] = df.n.astype('int16')", ""),
        ("df['n'] = df.n.clip(0, 127).astype('int8')", ""),
        ("df['tens'] = (df.n // 10).astype('int8')", ""),
        ("gaps['n'] = gaps.n.astype('Int16')", ""),
        ("df['g'] = df.g.map({'a': 'A'})", UNMAPPED.format("g")),
        ("df['g'] = df.g.map({'a': 1})", UNMAPPED.format("g")),
        ("df['h'] = df['g'].str.lower().map({'a': 1}).astype('Int64')", UNMAPPED.format("h")),
        ("new = df.assign(h=lambda d: d.g.map({'a': 1}))", UNMAPPED.format("h")),
        ("s = s.map({'a': 'A'})", UNMAPPED.format("g")),
        (
            "df['n'] = df.groupby('g').n.transform(lambda s: s.fillna(s.mean()))",
            "1 value became null in n: is the .groupby() key null in some rows?",
        ),
        ("df['n'] = df.n.fillna(df.groupby('g').n.transform('mean'))", ""),
        ("df['n'] = df.groupby('v').n.shift()", ""),
        ("df['h'] = df.g.map({'a': 1, 'b': 2})", ""),
        (
            "df['band'] = pd.cut(df['n'], [0, 100, 250])",
            "1 value became null in band (300): do the bins cover every value?",
        ),
        ("df['band'] = pd.cut(df.n, [-1, 100, 1000])", ""),
        ("df['h'] = df.g.map({'a': 1}).fillna(0)", ""),
        ("df['h'] = df.g.map({'a': 1, 'b': 2}).shift()", ""),
        ("df.loc[df.n < 2, 'h'] = df.g.map({'a': 1})", ""),
        ("df['g'] = df.g.map({'a': 'A', 'b': 'B'}); df.loc[0, 'v'] = None", ""),
        (
            "df['v'] = df.v.map(str.strip)\ndf['v'] = pd.to_numeric(df.v, errors='coerce')",
            "3 values coerced to null in v ('x,y', 'z', 'u,w')",
        ),
    ],
)
def test_an_overflow_or_a_value_that_a_map_lacks_is_warned_of(desk, script, warning):
    (receipt,) = desk(CODES).run(script).receipts
    assert "not compared" not in receipt
    assert receipt.partition(" ⚠ ")[2] == warning


@pytest.mark.parametrize(
    ("script", "warning"),
    [
        ("t['cost'] = t.cost.astype(int)", "1 value cut to 0 by int64 in cost (0.25 → 0)"),
        ("p = p.cast(pl.Int64)", "1 value cut to 0 by Int64 in cost (0.25 → 0)"),
        ("t['cost'] = t.cost.round().astype(int)", ""),
        ("t['cost'] = (t.cost * 100).astype(int)", ""),
        ("t['age'] = t.age.astype(int)", ""),
    ],
)
def test_a_fraction_that_a_cast_cuts_to_zero_is_warned_of(desk, script, warning):
    made = f"""{CODES}
t = pd.DataFrame({{'cost': [1.75, 0.25, 0], 'age': [31.5, 40.2, 0]}})
p = pl.DataFrame({{'cost': [None, 0.25, 3]}})"""
    (receipt,) = desk(made).run(script).receipts
    assert receipt.partition(" ⚠ ")[2] == warning


def test_values_that_new_categories_leave_out_are_warned_of(desk):
    table = desk(f"{CODES}\ndf['g'] = df.g.astype('category')")
    (receipt,) = table.run("df['g'] = df.g.cat.set_categories(['a'])").receipts
    assert receipt.endswith(" ⚠ 1 value coerced to null in g ('b')")


def test_no_that_a_cast_makes_true_is_warned_of(desk):
    made = "t = pd.DataFrame({'paid': ['yes', 'No']})"
    (receipt,) = desk(made).run("t['paid'] = t.paid.astype(bool)").receipts
    assert receipt.endswith(" ⚠ text that means no became True in paid ('No')")
    assert "⚠" not in desk(made).run("t['paid'] = t.paid == 'yes'").receipts[0]


def test_a_date_written_year_first_is_warned_of_if_day_and_month_change_places(desk):
    made = "t = pd.DataFrame({'day': ['2024-01-01', '2024-03-04']})"
    (receipt,) = desk(made).run("t['day'] = pd.to_datetime(t.day, format='%Y-%d-%m')").receipts
    assert receipt.endswith(" ⚠ day and month swapped in day ('2024-03-04')")
    assert "⚠" not in desk(made).run("t['day'] = pd.to_datetime(t.day)").receipts[0]


def test_a_dict_of_settings_shows_its_new_values_but_no_secret(desk):
    made = "cfg = {'window': 10, 'unit': 'm', 'password': 'old'}"
    committed = desk(made).run("cfg.update(window=12, password='hunter')")
    assert committed.receipts == (
        "cfg: changed in place, dict of 3 items, new values ('window': 10 → 12)",
    )


def test_the_index_of_exploded_rows_says_where_each_came_from(desk):
    committed = desk(CODES).run("df = df[['v']].assign(v=df.v.str.split(',')).explode('v')")
    assert committed.receipts == (
        "df: 3 → 5 rows, − n, g, 2 values changed in v ('x,y' → 'x', 'u,w' → 'u')",
    )


@pytest.mark.parametrize(
    ("made", "script"),
    [
        ("pd.DataFrame({'id': ids})", "t = t.astype(float)"),
        ("pd.DataFrame({'id': ids})", "t = t.astype(float).astype('Float64')"),
        ("pd.DataFrame({'id': decimals})", "t = t.astype(float)"),
        ("pl.DataFrame({'id': ids})", "t = t.cast(pl.Float64)"),
        ("pl.DataFrame({'id': decimals})", "t = t.cast(pl.Float64)"),
        ("pl.DataFrame({'id': ids}).cast(pl.Int64)", "t = t.cast(pl.Float64)"),
        ("pl.DataFrame({'id': ids}).cast(pl.Int64).to_arrow()", "t = t.cast(floats, safe=False)"),
    ],
)
def test_a_receipt_counts_the_long_ids_that_a_float_rounds(desk, made, script):
    setup = (
        "import decimal, pyarrow\n"
        "ids = ['12345678901234567', '12345678901234568', '7', None]\n"
        "decimals = [each and decimal.Decimal(each) for each in ids]\n"
        f"floats = pyarrow.schema({{'id': 'float64'}}); t = {made}"
    )
    (receipt,) = desk(setup).run(script).receipts
    assert "1 value changed in id" in receipt and "12345678901234567" in receipt


def test_long_floats_written_as_text_are_unchanged(desk):
    setup = "t = pd.DataFrame({'n': [9.988776655443322e16, 12345678901234.56, 1e30, np.inf]})"
    (receipt,) = desk(setup).run("t = t.astype(str)").receipts
    assert "changed" not in receipt


def test_a_frame_whose_cells_hold_the_same_changed_objects_is_named(desk):
    d = desk(
        "claims = pd.DataFrame({'n': [1, 2], 'paid': [[{'x': 1.5}], [{'x': 2.5}]]})\n"
        "first = claims[claims.n == 1].copy(); second = claims[claims.n == 2]"
    )
    receipts = d.run("for each in first.paid: each[0]['x'] = 0").receipts
    assert [line.partition(":")[0] for line in receipts] == ["first", "claims"]
