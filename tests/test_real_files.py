"""Files laid out as loggers, agencies and spreadsheets lay them out."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import gpufx
from gpufx.cli import main

LEVEL, FLOW = [2.5, 2.25, 3.5, 1.75, 6.5, 6.25], [40, 42, 41, 39, 47, 45]
DAYS = pd.date_range("2023-06-10", periods=6)
HOURS = pd.date_range("2023-06-15 10:00", periods=6, freq="h")
MONTHS = pd.date_range("2022-03", periods=6, freq="MS")


def rows(pattern, times=HOURS):
    cells = enumerate(zip(times, LEVEL, FLOW, strict=True))
    return "".join(pattern.format(k=k + 7, t=t, a=a, b=b) + "\n" for k, (t, a, b) in cells)


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(content, name="file.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


LOGS = {
    "logger": (
        '"TOA5","Weir","CR6"\n"TIMESTAMP","RECORD","level","flow"\n"TS","RN","cm","l/s"\n'
        '"","","Avg","Tot"\n' + rows('"{t}",{k},{a},{b}'),
        HOURS,
    ),
    "events": (
        "#,Date Time,level,flow,Coupler\n"
        + rows("{k},{t:%m/%d/%y %I:%M:%S %p},{a},{b},")
        + "13,06/15/23 03:04:09 PM,,,Logged\n",
        HOURS,
    ),
    "gauge": (
        "# remark\n" * 60
        + "agency\tsite_no\tdatetime\tlevel\tcode\tflow\n5s\t15s\t20d\t14n\t10s\t14n\n"
        + rows("XY\t00471100\t{t:%Y-%m-%d}\t{a}\tA:e\t{b}", DAYS),
        DAYS,
    ),
    "buoy": (
        "#YY  MM DD hh mm level flow\n#yr  mo dy hr mn m m3/s\n"
        + rows("{t:%Y %m %d %H %M} {a} {b}"),
        HOURS,
    ),
    "month names": ("Year,Month,level,flow\n" + rows("{t:%Y,%B},{a},{b}", MONTHS), MONTHS),
    "day of year": ("YEAR,DOY,level,flow\n" + rows("{t:%Y,%j},{a},{b}", DAYS), DAYS),
    "date and time": ("Date;Time;level;flow\n" + rows("{t:%d.%m.%Y;%H:%M};{a};{b}"), HOURS),
    "date and hour": ("date,hour,level,flow\n" + rows("{t:%Y%m%d,%H},{a},{b}"), HOURS),
    "settings": (
        "".join(f"Setting {k}\t{k}\n" for k in range(70))
        + "***End***\t\t\ntime\tlevel\tflow\tComment\n"
        + rows("{t}\t{a}\t{b}"),
        HOURS,
    ),
    "tickers": (
        "Price,level,flow\nTicker,ABC,ABC\nDate,,\n" + rows("{t:%Y-%m-%d},{a},{b}", DAYS),
        DAYS,
    ),
    "money": (
        "Date, level, flow\n" + rows("{t:%b %d %Y}, ${a}, {b}%", DAYS) + "Source: made up\n",
        DAYS,
    ),
    "long": ("time,name,value\n" + rows("{t},level,{a}\n{t},flow,{b}"), HOURS),
    "stacked": ("name,time,value\n" + rows("level,{t},{a}") + rows("flow,{t},{b}"), HOURS),
    "old line ends": (("time,level,flow\n" + rows("{t},{a},{b}")).replace("\n", "\r"), HOURS),
}


@pytest.mark.parametrize(("text", "times"), LOGS.values(), ids=LOGS)
def test_each_layout_gives_the_same_log(save, text, times):
    frame = gpufx.read_series(save(text))
    assert frame.to_dict("list") == {"level": LEVEL, "flow": FLOW}
    assert frame.index.tolist() == times.tolist()
    assert gpufx.read_series("file.csv", "FLOW").to_dict("list") == {"flow": FLOW}


@pytest.mark.parametrize(
    ("form", "times"),
    [
        *((form, DAYS) for form in ("%d-%b-%y", "%m/%d/%y", "%d.%m.%y", "%Y/%m/%d", "%Y%m%d")),
        *((form, DAYS) for form in ('"%A, %B %d, %Y"', "%d %B %Y", "%d%b%Y", "%d/%m/%Y")),
        *((form, MONTHS) for form in ("%b %Y", "%B %Y", "%b-%y", "%Y-%m", "%m/%Y", "%YM%m")),
        *((form, HOURS) for form in ("%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M%p", "%a %b %d %H:%M:%S %Y")),
        ("%d-%b-%y", pd.date_range("1966", periods=6, freq="YS")),
    ],
)
def test_dates_are_parsed_so_newest_first_is_turned_round(save, form, times):
    lines = rows("{t:" + form + "},{a}", times).splitlines()
    frame = gpufx.read_series(save("\n".join(["Date,level", *lines[::-1]])))
    assert frame.index.tolist() == times.tolist() and frame["level"].tolist() == LEVEL


def test_a_year_of_two_digits_may_come_first(save):
    path = save("date,x\n" + rows("{t:%y-%m-%d},{a}", DAYS))
    with pytest.raises(ValueError, match="year first or last; set date_format"):
        gpufx.read_series(path)
    assert gpufx.read_series(path, date_format="%y-%m-%d").index.tolist() == DAYS.tolist()


def test_units_and_what_was_left_out_are_kept(save):
    attrs = gpufx.read_series(save(LOGS["logger"][0])).attrs
    assert attrs == {
        "units": {"level": "cm", "flow": "l/s"},
        "notes": ["left out 'RECORD' (a counter)"],
    }
    scope = gpufx.read_series(save("x-axis,1,2\nsecond,Volt,Volt\n" + rows("{k}E-03,{a},{b}")))
    assert scope.attrs["units"] == {"1": "Volt", "2": "Volt"} and scope.index[0] == 0.007


def test_a_header_in_a_comment_and_a_decimal_year(save):
    lines = [
        f"{t:%Y %m} {t.year + (t.month - 0.5) / 12:.3f} {a}"
        for t, a in zip(MONTHS, LEVEL, strict=True)
    ]
    frame = gpufx.read_series(save("\n".join(["# Means", "# year month decimal mean", *lines])))
    assert frame["mean"].to_dict() == dict(zip(MONTHS, LEVEL, strict=True)) and frame.shape[1] == 1


def test_months_across(save):
    head = "Title\nYear," + ",".join(pd.date_range("2000", periods=12, freq="MS").strftime("%b"))
    text = head + ",Annual\n2001" + ",.5" * 12 + ",6\n2002,1,***,3" + ",***" * 10 + "\n"
    series = gpufx.read_series(save(text))["value"]
    np.testing.assert_array_equal(series, [0.5] * 12 + [1, np.nan, 3])
    assert series.index.tolist() == pd.date_range("2001", periods=15, freq="MS").tolist()


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n5,1\n,\n3,2\n4,0\n",
        "a,b\n5,1\nNA,NA\n3,2\n4,0\n",
        "a\n5\n\n3\n4\n",
        "day,a,note\n1,5,\n2,,offline\n3,3,\n4,4,\n",
    ],
)
def test_a_row_of_missing_values_stays(save, text):
    np.testing.assert_array_equal(gpufx.read_series(save(text))["a"], [5, np.nan, 3, 4])


def test_a_falling_signal_is_never_taken_for_time(save):
    short = gpufx.read_series(save("T,P\n90,1\n70,3\n60,2\n"))
    assert short["T"].tolist() == [90, 70, 60]
    path = save("T,P\n" + "".join(f"{90 / k},{k % 3}\n" for k in range(1, 10)))
    with pytest.raises(ValueError, match="set time"):
        gpufx.read_series(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["Temp °C", "Débit m³/s", "µm €", "Größe"])
def test_names_stay_intact(save, encoding, name):
    path = save((f"time;{name}\n" + rows("{k};{a}")).encode(encoding))
    assert gpufx.read_series(path).columns.tolist() == [name]


def test_workbooks_and_parquet(save):
    frame = pd.DataFrame({"level": LEVEL, "flow": FLOW}, HOURS.rename("time"))
    frame.tz_localize("Europe/Paris").to_parquet("log.parquet")
    with pd.ExcelWriter("log.xlsx") as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="About", header=False, index=False)
        frame.to_excel(book, sheet_name="June", startrow=2, startcol=1)
        book.sheets["June"]["A1"] = "A title"
    for name in "log.parquet", "log.xlsx":
        read = gpufx.read_series(name)
        assert read.to_dict("list") == frame.to_dict("list")
        assert read.index.tz_localize(None).tolist() == HOURS.tolist()
    with pd.ExcelWriter("log.xlsx", mode="a") as book:
        (frame + 1).to_excel(book, sheet_name="July")
    with pytest.raises(ValueError, match="'June', 'July' hold numbers; set sheet"):
        gpufx.read_series("log.xlsx")
    assert gpufx.read_series("log.xlsx", sheet="july")["flow"].iloc[0] == 41


@pytest.mark.parametrize("suffix", [".npy", ".xlsx", ".parquet", ".csv.gz", ".npz"])
@pytest.mark.parametrize("content", [b"", b"PK\3\4junk", b"\x93NUMPY\1\0\x10\0{'descr': (((((("])
def test_a_damaged_file_gets_one_line(save, suffix, content):
    command = "features" if suffix == ".npz" else "segment"
    result = CliRunner().invoke(
        main, [command, save(content, f"bad{suffix}")], catch_exceptions=False
    )
    assert result.exit_code == 1 and result.stderr.count("\n") == 1 and "bad." in result.stderr


X, Y = np.random.default_rng(0).integers(30, 70, (10, 5)), np.arange(10) // 5
CASES = pd.DataFrame(X).add_prefix("x")
ARFF = "@relation r\n@attribute kind {0,1}\n" + "".join(f"@attribute x{k} real\n" for k in range(5))
SETS = {
    "ids": CASES.assign(label=Y).set_axis(pd.RangeIndex(501, 511, name="leaf")).to_csv(),
    "named ids": CASES.assign(label=Y, patient_id=[9, 4, 77, 5, 1, 8, 3, 60, 2, 6]).to_csv(),
    "text ids": CASES.assign(kind=Y).set_axis([f"s{k}" for k in range(10)]).to_csv(),
    "numbered": pd.DataFrame(np.c_[Y, X]).to_csv(index=False),
    "label last": pd.DataFrame(np.c_[X, Y]).to_csv(index=False, header=False),
    "id and label": pd.DataFrame(np.c_[X, Y]).to_csv(header=False),
    "arff": ARFF + "@data\n" + pd.DataFrame(np.c_[Y, X]).to_csv(index=False, header=False),
}


@pytest.mark.parametrize("text", SETS.values(), ids=SETS)
def test_each_layout_gives_the_same_cases(save, text):
    found, labels = gpufx.read_dataset(save(text))
    assert np.array_equal(found, X) and np.array_equal(labels, Y)


def test_labels_at_either_end_are_asked_for(save):
    path = save(pd.DataFrame(np.c_[Y, X, Y[::-1]]).to_csv(index=False, header=False))
    with pytest.raises(ValueError, match="set label to 0 or -1"):
        gpufx.read_dataset(path)


def test_ts_labels_keep_their_spelling_and_targets_are_floats(save):
    text = "@problemName p\n@classLabel true 1 01\n@data\n4,5:01\n6,7:01\n"
    assert gpufx.read_dataset(save(text))[1].tolist() == ["01", "01"]
    _, y = gpufx.read_dataset(save(text.replace("classLabel true 1 01", "targetLabel true")))
    assert y.dtype == np.float64 and y.tolist() == [1, 1]


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_classify_matches_columns_by_name(save):
    table = CASES.assign(label=np.take(["up", "down"], Y))
    save(table.to_csv(index=False), "train.csv")
    how = "--method", "euclidean", "--format", "csv"
    for test in table.iloc[:, ::-1], CASES.iloc[:, [3, 1, 4, 0, 2]].rename(columns=str.upper):
        result = run("classify", "train.csv", save(test.to_csv(index=False)), *how)
        assert pd.read_csv(io.StringIO(result.stdout))["predicted"].equals(table["label"])
    for test, message in (
        (table.drop(columns="x2"), "lacks the training set's column 'x2'"),
        (table.replace("up", "Up"), "'Up' and 'up' may be one label"),
    ):
        assert message in run("classify", "train.csv", save(test.to_csv(index=False))).stderr


def test_a_command_says_what_it_read(save):
    assert run("segment", save(LOGS["logger"][0])).stderr == (
        "gpufx: read file.csv: 6 rows; time 'TIMESTAMP', step 1 h; series 'level', 'flow'; "
        "left out 'RECORD' (a counter)\n"
    )
    assert run("features", save(SETS["ids"]), "--kind", "identity").stderr == (
        "gpufx: read file.csv: 10 rows of 5 samples; labels from column 'label'; "
        "left out column 'leaf'\n"
    )


def test_output_has_the_format_of_its_suffix(save):
    save("time,=1+1\n" + rows("{t}+02:00,{a}"))
    readers = {"xlsx": pd.read_excel, "parquet": pd.read_parquet, "tsv": pd.read_table}
    for suffix, read in readers.items():
        assert run("segment", "file.csv", "-n", "2", "-o", f"out.{suffix}").exit_code == 0
        assert read(f"out.{suffix}")["series"].str.lstrip("'").tolist() == ["=1+1"] * 2
    for flags in "-o out.xls", "-o out.json --format csv", "--format xlsx":
        assert run("segment", "file.csv", *flags.split()).exit_code == 2


def test_output_survives_a_narrow_pipe(save, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    path = save("label,a,b\n\u6c34,1,2\n\u706b,4,3\n")
    command = [sys.executable, "-m", "gpufx", "features", path, "--kind=identity", "--format=csv"]
    assert b"\\u6c34" in subprocess.run(command, capture_output=True, check=True).stdout


def test_coherence_aligns_two_files_and_fills_holes_on_request(save):
    wave = pd.Series(np.sin(np.arange(99) / 2), pd.date_range("2024", periods=99, name="day"))
    wave[:-5].to_csv("x.csv", header=["x"])
    wave[5:].drop(wave.index[50]).to_csv("y.csv", header=["y"])
    command = "coherence", "x.csv", "y.csv", "--surrogates", "0", "--format", "csv"
    assert "hole between 2024-02-19" in run(*command).stderr
    table = pd.read_csv(io.StringIO(run(*command, "--fill-gaps").stdout))
    assert table["lag"][table["period"].between(9, 16)].abs().max() < 0.05
