import html
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from analysis.synthetic import (
    BOTH,
    MODELS,
    RATE,
    as_choices,
    interleaved,
    make_dataset,
    make_model,
    make_run,
    repeated,
    simulated_responses,
)
from matplotlib.figure import Figure

import problearn
from problearn.data.dataset import Task
from problearn.report.run_report import write_report
from problearn.report.sections.methods import methods_paragraph
from problearn.runs.settings import Settings
from problearn.workflows import simulate

pytestmark = pytest.mark.filterwarnings("error")

LABELS = ("<b>", "$x_$", "../a", "=1+1", "学习者", "_hidden")
BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module", autouse=True)
def _synthetic_draws():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(simulate, "simulated_responses", simulated_responses)
        yield


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A written report in which every label is awkward."""
    data = make_dataset(
        "../<b>$x_$",
        lengths=[(150,) * 4] * 6,
        groups=LABELS[:3] * 2,
        simulated=True,
        timing="Timing <b>as stated</b>.",
        notes=("A note on the data.",),
    )
    models = MODELS | {
        name: (0.4 + 0.05 * index, make_model(name, parameters={name: RATE}))
        for index, name in enumerate(LABELS)
    }
    folder = tmp_path_factory.mktemp("awkward") / "run"
    data = replace(repeated(data), subjects=LABELS)
    run = make_run(data, models, folder, {"hmm": ["<b>"]}, BOTH, notes=("A note on the run.",))
    write_report(run)
    return run


def text_of(page):
    return html.unescape(re.sub(r"<[^>]*>", " ", page.read_text(encoding="utf-8")))


def test_labels_stay_text_and_files_stay_in_the_folder(awkward):
    page = awkward.folder / "report.html"
    assert "<b>" not in page.read_text(encoding="utf-8")
    for expected in (*LABELS, "A note on the data.", "A note on the run.", "Timing <b>as stated"):
        assert expected in text_of(page)
    assert list(awkward.folder.parent.iterdir()) == [awkward.folder]
    for file in (awkward.folder / "figures").iterdir():
        assert re.fullmatch(r"[a-z0-9_+-]+\.(png|pdf|csv)", file.name)


def test_exclusions_and_simulation_are_stated(awkward):
    text = text_of(awkward.folder / "report.html")
    assert "no complete fit for them: '<b>'." in text
    assert "invalid held-out trajectory" in text
    assert text.count("../<b>$x_$") == text.count("../<b>$x_$ (simulated)")
    for file in awkward.folder.glob("figures/*.csv"):
        assert pd.read_csv(file)["dataset"].str.endswith("(simulated)").all()


def test_the_page_leads_with_the_answer_and_has_five_chapters(awkward):
    head, body = (awkward.folder / "report.html").read_text(encoding="utf-8").split("<main>")
    assert head.index("Which learner?") < head.index("outcomes alone") < head.index("<nav>")
    assert re.findall("<h2>(.{5})", body) == ["Which", "How w", "Param", "Chung", "Metho"]
    captions = re.findall("<figcaption>(.*)", body)
    assert len(captions) >= 13 and min(len(caption.split()) for caption in captions) > 12


def test_pdfs_embed_truetype(awkward):
    files = [file.read_bytes() for file in awkward.folder.glob("figures/*.pdf")]
    assert files and all(b"/FontFile2" in each and b"/Type3" not in each for each in files)


@pytest.mark.parametrize("width", [360, 1400])
def test_the_page_in_a_browser(awkward, width):
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    browsers = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    if not (executable := next(browsers, None)):
        pytest.skip("needs Chromium on PATH")
    address = (awkward.folder / "report.html").as_uri()
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=executable, args=BROWSER_FLAGS)
        page = browser.new_page(viewport={"width": width, "height": 800})
        requests, messages = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) >= 8
        assert min(widths) > 0
        assert page.evaluate(
            "document.images[0].width == document.body.lastElementChild.clientWidth"
        )
        assert page.locator("b, script").count() == 0
        assert "<b>" in page.inner_text("h1")
        assert [url for url in requests if not url.startswith("data:")] == [address]
        assert not messages


def hidden(values):
    return {"data": {"true_probability": values}}


NO_PARAMETERS = {"constant": (0.0, make_model("constant", parameters={}))}
EVERYONE = [f"s{index}" for index in range(6)]
CASES = {
    "one subject": ({"data": {"subjects": 1}}, "1 subject cannot show a winner"),
    "one bare model": ({"models": NO_PARAMETERS}, "No model has a fitted parameter"),
    "one session": ({"data": {"lengths": (600,)}}, "No subject has more than one session"),
    "ragged": ({"data": {"lengths": [(1, 75, 999), (999,), (75, 1)]}}, "contiguous blocks"),
    "sparse": ({"data": {"missing": 0.95}}, "No subject has reports"),
    "noise-free": ({"data": {"noise": 0}}, "hmm predicts the reports best"),
    "no probability": (hidden(None), "needs the true probability"),
    "no change": (hidden(np.full(3600, 0.3)), "never changes"),
    "all change": (hidden(np.linspace(0, 1, 3600)), "without another change"),
    "no hazard": ({"data": {"task": Task()}}, "needs the task's hazard"),
    "flat reports": ({"data": {"estimate": np.zeros(3600)}}, "reports vary"),
    "one group": ({"data": {"groups": ("a",) * 6}}, "needs two groups"),
    "a model fails": ({"failed": {"hmm": EVERYONE}}, "complete fit: hmm (0 of 6)."),
    "all fail": ({"failed": dict.fromkeys(MODELS, EVERYONE)}, "There is no ranking"),
    "twins": ({"models": MODELS | {"twin": (0.2, make_model("twin"))}}, "twin cannot be ruled out"),
    "least squares alone": ({"scored_by": ["mse"]}, "needs maximum-likelihood fits"),
    "likelihood alone": ({"scored_by": ["likelihood"]}, "needs least-squares fits"),
    "choices": ({"scored_by": ["likelihood"], "as": as_choices}, "these data are choices"),
    "cues": ({"as": interleaved}, "Each cue had its own learner"),
}


@pytest.mark.parametrize("case", CASES)
def test_an_analysis_without_its_inputs_says_so(case, tmp_path, monkeypatch):
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)  # drawing is tested above
    options, expected = CASES[case]
    data = options.get("as", replace)(make_dataset(**options.get("data", {})))
    scored_by = options.get("scored_by", BOTH)
    run = make_run(data, options.get("models"), tmp_path, options.get("failed"), scored_by)
    text = text_of(write_report(run))
    assert expected in text
    assert not re.search(r"\b(nan|None)\b", text)


def test_the_methods_and_the_curves_count_only_the_subjects_compared():
    data = make_dataset(lengths=(400,) * 4)
    run = make_run(data, failed={next(iter(MODELS)): [data.subjects[0]]})
    assert "6 subjects, of whom 5 were compared" in methods_paragraph(run)
    assert set(problearn.update_weights(run, data.name)["subjects"]) == {5}


def test_the_methods_follow_the_settings():
    run = make_run(make_dataset())
    usual = methods_paragraph(run)
    other = methods_paragraph(
        replace(run, settings=Settings("published", 7, "powell", "5", "group"))
    )
    for phrase in ("standard protocol", "Levenberg", "one session at a time", "seed 0"):
        assert phrase in usual
        assert phrase not in other
    for phrase in ("published protocol", "Powell", "5 folds", "not quite independent", "seed 7"):
        assert phrase in other
        assert phrase not in usual


def test_the_methods_name_a_test_only_if_it_was_run():
    bare = make_dataset(task=Task(), true_probability=None)
    full = repeated(make_dataset(groups=tuple("aaabbb"), task=Task(0.04, 0.1, 0.9)))
    told = MODELS | {"hmm": (0.2, make_model("hmm", uses_range=True))}
    few = methods_paragraph(make_run(bare))
    many = methods_paragraph(make_run(full, told, scored_by=BOTH))
    for phrase in (
        "Yuen",
        "χ²",
        "ideal observer",
        "regressed",
        "repeated reports",
        "0.1 and 0.9",
    ):
        assert phrase in many and phrase not in few
    assert "predictive check" in many and "maximum likelihood" not in few


@pytest.mark.parametrize("timing", ["before", "after"])
def test_the_methods_state_the_timing_without_the_logs_words(timing):
    frame = make_dataset().to_frame()
    if timing == "before":
        frame["estimate"] = frame.groupby(["subject", "session"])["estimate"].shift(fill_value=0.5)
    data = problearn.read_table(frame, problearn.TableOptions(timing=timing))
    text = methods_paragraph(make_run(data))
    assert ("before their trial's outcome" in text) == (timing == "before")
    assert "--" not in text and "enough" not in text
