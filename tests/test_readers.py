import gzip
import http.server
import io
import threading
import zipfile

import numpy as np
import pandas as pd
import pytest

import gpufx

CLEAN = "date,temp,flow\n2024-03-11,1.5,1200.25\n2024-03-12,-2,980\n2024-03-13,4.25,1010.5\n"
VALUES = [[1.5, 1200.25], [-2, 980], [4.25, 1010.5]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("-2,", "\u22122,").replace("1200.25", '"1,200.25"'),
        EUROPEAN,
        "sep=;\n" + EUROPEAN.replace("1200,25", "1.200,25"),
        "River report, March\n\nRate,100\n" + CLEAN,
        "River report,,\n" + CLEAN.replace("flow\n", "flow\n,[C],[l/s]\n"),
        CLEAN.replace("flow\n", "flow\n,-,-\n"),
        "# made by a logger\n# " + CLEAN,
        CLEAN.replace("2024-03-11", "11/03/2024")
        .replace("2024-03-12", "12/03/2024")
        .replace("2024-03-13", "13/03/2024"),
        "date,temp,flow\n" + "".join(CLEAN.splitlines(True)[:0:-1]),
        pd.read_csv(io.StringIO(CLEAN)).assign(note="checked").to_csv(),
    ],
)
def test_a_log_as_people_save_it(saved, text):
    frame = gpufx.read_series(saved(text))
    assert frame.to_numpy().tolist() == VALUES and frame.columns.tolist() == ["temp", "flow"]
    assert frame.index.equals(pd.date_range("2024-03-11", periods=3))


@pytest.mark.parametrize(
    ("text", "values", "index"),
    [
        ("5\n3\n4\n", [[5], [3], [4]], [0, 1, 2]),
        ("Tank 2 log\nflow rate (l/s)\n5\n3\n4\n", [[5], [3], [4]], [0, 1, 2]),
        ("NaN\n3\n4\n", [[np.nan], [3], [4]], [0, 1, 2]),
        ('level\n5\n""\n4\n', [[5], [np.nan], [4]], [0, 1, 2]),
        ("Title\nlevel\n5,5\n3,25\n4\n", [[5.5], [3.25], [4]], [0, 1, 2]),
        (
            "9:00:00,1,2\n9:00:01,3,1\n",
            [[1, 2], [3, 1]],
            list(pd.to_timedelta(["9:00:00", "9:00:01"])),
        ),
        ("0.0 5\n0.5 3\n1.0 4\n", [[5], [3], [4]], [0, 0.5, 1]),
        ("t,x\n20,5\n18,3\n19,4\n", [[20, 5], [18, 3], [19, 4]], [0, 1, 2]),
        ("x,Time (s)\n5,1\n3,2\n4,4\n", [[5], [3], [4]], [1, 2, 4]),
        (
            "year,month,x\n2020,11,5\n2020,12,3\n2021,1,4\n",
            [[5], [3], [4]],
            list(pd.date_range("2020-11", periods=3, freq="MS")),
        ),
        ("0,1\n.5,1.5\n.1,2.5\n.3,0.5\n", [[0.5, 1.5], [0.1, 2.5], [0.3, 0.5]], [0, 1, 2]),
    ],
)
def test_headers_and_time_columns(saved, text, values, index):
    frame = gpufx.read_series(saved(text))
    np.testing.assert_array_equal(frame, values)
    assert frame.index.tolist() == index


@pytest.mark.parametrize(
    ("text", "message", "remedy"),
    [
        ("1,5\n2,5\n0,5\n", "two columns or a decimal comma", {"decimal": ","}),
        ("year;x\n1871;1.120\n1872;963\n", "line 2.*thousands", {"decimal": ","}),
        (
            "day,x\n01/01/2024,1\n01/02/2024,2\n01/03/2024,3\n",
            "line 3.*dayfirst",
            {"dayfirst": True},
        ),
        ("".join(f"{i * i}.5,{i % 3}\n" for i in range(9)), "may be time", {"time": None}),
        (CLEAN.encode("utf-16-le"), "encoding", {"encoding": "utf-16-le"}),
        (
            CLEAN.replace("1.5", "about 1"),
            "line 2, column 'temp'.*not a number",
            {"columns": "flow"},
        ),
        (CLEAN[:-8], "line 4 .*cut short", None),
        (CLEAN + "Total,3.75,3190.75\n", "line 5", None),
        (CLEAN.replace("03-11", "03-14"), "line 3: time goes back", None),
        (CLEAN.replace("-2,", '"-2,'), "line 3 has a quote", None),
        ("", "no data", None),
        ("date,x\n", "no column of numbers", None),
    ],
)
def test_doubt_and_damage_are_named(saved, text, message, remedy):
    with pytest.raises(ValueError, match=f"data.csv: .*{message}"):
        gpufx.read_series(saved(text))
    if remedy:
        assert np.isfinite(gpufx.read_series(saved(text), **remedy).to_numpy()).all()


TS = "@problemName t\n@timeStamps {}\n@classLabel true 1 2\n@data\n"
ARFF = (
    "@relation t\n"
    + "".join(f"@attribute a{i} numeric\n" for i in range(3))
    + "@attribute y {1,2}\n@data\n"
)


@pytest.mark.parametrize(
    "text",
    [
        "1\t4\t5.5\t7\n2\t6\t8\tNaN\n",
        "  1.0000000e+00  4 5.5 7\n  2.0000000e+00  6 8 NaN\n",
        "My beats\n\n1;4;5,5;7\r\n2;6;8;\r\n",
        "a,b,c,Class\n4,5.5,7,1\n6,8,,2\n",
        "label,0,1,2\n1,4,5.5,7\n2,6,8,\n",
        ",0,1,2,target\n0,4,5.5,7,1\n1,6,8,,2\n",
        TS.format("false") + "4,5.5,7:1\n6,8,?:2\n",
        TS.format("true")
        + "(2007-01-01 00:00:00,4),(2007-01-01 00:01:00,5.5),(2007-01-02,7):1\n(0,6),(1,8):2\n",
        ARFF + "4,5.5,7,1\n6,8,?,2\n",
    ],
)
@pytest.mark.parametrize("packed", [False, True])
def test_one_data_set_in_every_layout(saved, text, packed):
    X, y = gpufx.read_dataset(
        saved(gzip.compress(text.encode()), "a.gz") if packed else saved(text, "a")
    )
    assert (
        [x.tolist() for x in X] == [[4, 5.5, 7], [6, 8]]
        and y.tolist() == [1, 2]
        and y.dtype == np.int64
    )


def test_arff_with_several_channels(saved):
    inner = "".join(f"@attribute t{i} numeric\n" for i in range(3))
    head = f"@relation r\n@attribute x relational\n{inner}@end x\n@attribute y {{a,b}}\n@data\n"
    X, y = gpufx.read_dataset(saved(head + "'1,2,3\\n4,5,6',a\n'7,8,9\\n1,1,1',b\n"))
    assert X.tolist() == [[[1, 2, 3], [4, 5, 6]], [[7, 8, 9], [1, 1, 1]]] and y.tolist() == [
        "a",
        "b",
    ]


def test_word_labels_keep_the_first_row(saved):
    for text in "up,1,2,3\ndown,3,2,1\n", "1,2,3,up\n3,2,1,down\n":
        X, y = gpufx.read_dataset(saved(text))
        assert X.tolist() == [[1, 2, 3], [3, 2, 1]] and y.tolist() == ["up", "down"]
    assert gpufx.read_dataset(saved("a,b,kind\n1,2,7\n3,4,8\n"), "KIND")[1].tolist() == [7, 8]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,4,5,7\n2,6,8,1\n1,3", "line 3 .*cut short"),
        ("1,4,x,7\n2,6,8,1\n1,3,2,2\n", "line 1, column 2: 'x'"),
        ("0.5,4,1\n0.7,6,2\n", "not labels"),
        ("a,b,c\n1,2,3\n", "set label"),
        ("up,1,2\ndown,2,1\nUp,3,4\n", "line 3.*one label or two"),
        ("up,1,2\ndown,2,1\nTotal,3,3\n", "line 3.*totals"),
        (TS.format("false") + "4,5:1\n6,8", "line 6 .*cut short"),
        (TS.format("false") + "4,5:1\n6,x:2", "line 6: 'x'"),
        (TS.format("false") + "4,5:1,2:1\n6,7:2", "line 6 has 1 channels"),
        (ARFF + "4,5.5,7,1\n6,8", "line 8: .*cut short"),
        (ARFF + "4,x,7,1\n6,8,1,2\n", "line 7: .*'x'"),
        (gzip.compress(b"1,2,3\n" * 99, mtime=0)[:-9], "cut short"),
    ],
)
def test_damaged_data_sets(saved, text, message):
    with pytest.raises(ValueError, match=message):
        gpufx.read_dataset(saved(text, "a.gz" if isinstance(text, bytes) else "a"))


def test_numpy_files(tmp_path):
    values = np.arange(12.0).reshape(2, 2, 3)
    np.savez(tmp_path / "set.npz", X=values, y=[1.0, 2.0])
    np.save(tmp_path / "series.npy", values[0].T)
    np.save(tmp_path / "code.npy", np.array([print], dtype=object))
    X, y = gpufx.read_dataset(tmp_path / "set.npz")
    assert np.array_equal(X, values) and y.dtype == np.int64
    assert gpufx.read_series(tmp_path / "series.npy")[1].tolist() == [3, 4, 5]
    with pytest.raises(ValueError, match="pickle"):
        gpufx.read_series(tmp_path / "code.npy")


@pytest.mark.parametrize(
    ("pattern", "count"),
    [("ECG200*", 100), ("Gun*", 50), ("Dodger*", 20), ("Pickup*", 50), ("CBF*", 30)],
)
def test_the_archives_formats_agree(data, pattern, count):
    (first, labels), *others = (
        gpufx.read_dataset(path) for path in (data / "formats").glob(pattern)
    )
    assert len(first) == len(labels) == count
    for X, y in others:
        assert np.array_equal(y, labels) and list(map(len, X)) == list(map(len, first))
        np.testing.assert_allclose(np.concatenate(X), np.concatenate(first), atol=1e-6)


def test_fill_gaps(saved):
    gappy = np.array([[np.nan, 1, np.nan, 3], [5, np.nan, np.nan, 8]])
    for form in gappy, np.ma.masked_invalid(gappy), list(gappy):
        assert np.array(gpufx.fill_gaps(form)).tolist() == [[1, 1, 2, 3], [5, 6, 7, 8]]
    assert np.isnan(gappy[0, 0])
    assert (
        gpufx.fill_gaps(gpufx.read_series(saved(CLEAN.replace("-2,", ","))))["temp"].iloc[1]
        == 2.875
    )
    with pytest.raises(ValueError, match="no value"):
        gpufx.fill_gaps([np.nan, np.nan])


@pytest.fixture
def archive(monkeypatch):
    """A local server with one set. Its `faults` spoil the next answers."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    packed, faults, requests = io.BytesIO(), [], []
    with zipfile.ZipFile(packed, "w") as file:
        for part in "TRAIN", "TEST":
            file.writestr(f"Tiny_{part}.ts", TS.format("false") + "4,5:1\n6,7:2\n")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            body, fault = packed.getvalue(), faults.pop() if faults else None
            if self.path.startswith("/7/"):
                body = (TS.format("false") + "8,9:1\n").encode()
            self.send_response(200 if self.path == "/Tiny.zip" or "/7/" in self.path else 404)
            if fault != "cut, of unknown length":
                self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if fault else body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{{name}}.zip", faults, requests
        server.shutdown()


def test_fetch_caches_only_whole_downloads(archive, tmp_path):
    url, faults, requests = archive
    faults += ["cut", "cut, of unknown length"]
    for name in "Tiny", "Tiny", "Absent":
        with pytest.raises(OSError, match=f"could not download {name}"):
            gpufx.fetch_ucr(name, cache=tmp_path, url=url)
        assert not list(tmp_path.iterdir())
    for _ in range(2):
        X, _, _, y = gpufx.fetch_ucr("Tiny", cache=tmp_path, url=url)
        assert X.tolist() == [[4, 5], [6, 7]] and y.tolist() == [1, 2] and len(requests) == 4
    with pytest.raises(ValueError, match="name"):
        gpufx.fetch_ucr("../Tiny", cache=tmp_path, url=url)


@pytest.mark.parametrize(("record", "first"), [("7", [8, 9]), ("404", [4, 5])])
def test_fetch_tries_zenodo_and_then_the_archive(archive, tmp_path, monkeypatch, record, first):
    url, _, requests = archive
    monkeypatch.setattr("gpufx.io.ucr.ARCHIVE_URL", url)
    monkeypatch.setattr("gpufx.io.ucr.ZENODO_URL", url.replace("{name}.zip", "{record}/{file}"))
    monkeypatch.setattr("gpufx.io.ucr.RECORDS", {"Tiny": record})
    for _ in range(2):
        assert gpufx.fetch_ucr("Tiny", cache=tmp_path)[2][0].tolist() == first
    assert len(requests) == 2 and requests[0] == f"/{record}/Tiny_TRAIN.ts"


def test_fetch_from_a_folder(data, ucr):
    assert np.array_equal(gpufx.fetch_ucr("Coffee", data / "ucr")[2], ucr("Coffee", "TEST")[0])


def test_a_last_column_of_remarks_is_not_a_sample(tmp_path):
    path = tmp_path / "cases.csv"
    path.write_text("t0,t1,label,Remarks\n1.5,2,up,checked\n4,3.5,down,\n6,9,up,late\n")
    X, y = gpufx.read_dataset(path)
    assert (X.tolist(), y.tolist()) == ([[1.5, 2], [4, 3.5], [6, 9]], ["up", "down", "up"])


def test_both_ways_to_store_an_accent_are_one_label(tmp_path):
    path = tmp_path / "cases.csv"
    path.write_text("label,a,b\ncaf\u00e9,1,2\ncafe\u0301,3,4\ntea,5,7\n", encoding="utf-8")
    assert gpufx.read_dataset(path)[1].tolist() == ["caf\u00e9", "caf\u00e9", "tea"]


@pytest.mark.parametrize("rows", [9, 3000])
def test_a_wide_table_whose_first_cell_is_empty(tmp_path, rows):
    X = np.random.default_rng(0).random((rows, 40)).round(3)
    X[0, 0] = np.nan
    pd.DataFrame(X).add_prefix("t").to_csv(tmp_path / "wide.csv", index=False)
    np.testing.assert_array_equal(gpufx.read_dataset(tmp_path / "wide.csv", None)[0], X)
