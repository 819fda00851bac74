"""The manual's commands and examples work as they are written, or say here why they do not run."""

import csv
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import openpyxl
import pytest
import requests
import yaml
from typer.main import get_command
from typer.testing import CliRunner

from snellen_evaluator import evaluate
from snellen_evaluator.challenge.locate import locate
from snellen_evaluator.challenge.spec import load_spec
from snellen_evaluator.challenge.survey import require_sound, survey
from snellen_platform.commands import app
from snellen_platform.demo.packing import write_bundle

from tests import tiny
from tests.conftest import missing
from tests.platform.site import Site, until
from tests.services.servers import TIED, free_ports
from tests.shared_data import DATA, needs_data

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
ADDRESS, PASSWORD = "https://eyes.example.org", "a long synthetic password"


def blocks(page, language=""):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page].read_text(), re.M | re.S)
    return [text for kind, text in fenced if kind == language]


def lines(text):
    return [line.split(" # ")[0].strip() for line in text.replace("\\\n", " ").splitlines()]


def block(page, start):
    """The lines of the page's first block that has a line with this start."""
    return next(lines(text) for text in blocks(page) if f"\n{start}" in f"\n{text}")


ALONE = [
    *block("evaluate.md", "snellen evaluate"),
    block("README.md", "snellen evaluate")[-1],
    *block("teams.md", "snellen check model"),
]
TRAINING = {
    "a first baseline": block("baselines.md", "snellen baseline package"),
    "the measured grader": block("baselines.md", "snellen baseline predict"),
    "pre-training": block("pretraining.md", "snellen baseline pretrain"),
    "a comparison": block("pretraining.md", "snellen baseline compare"),
}
TEAM, CURL = block("teams.md", "unzip"), block("api.md", "ROUND=")
RUN = {*ALONE, *TEAM, *CURL, *(line for each in TRAINING.values() for line in each)}
NOT_RUN = {
    r"scripts/(demo|test)$|source |pip install ": "They install packages, and start these tests.",
    r"snellen import MMAC2023": "tests/platform/test_import.py imports its layout.",
    r"snellen (serve|worker)": "`site` serves, and tests/services/test_demo.py adds workers.",
    r"export |snellen (backup|restore) ": "tests/services/test_backups.py makes the same move.",
    r"sudo |cd docker|\(umask |docker compose ": "They need root and a registry.",
    r"torchrun .* \.\.\.$": "It needs GPUs. tests/baselines has two CPU processes.",
    r".*python benchmarks/|FUZZ_ROUNDS=": "They take minutes.",
    r"image,|val_0001|3\. Hard|ok |failed ": "A file or an output, and no command.",
}
SHOWN = [line for page in PAGES for line in lines("".join(blocks(page)))]


def test_each_line_is_run_or_has_a_reason():
    rest = [line for line in SHOWN if line not in RUN]
    assert [line for line in rest if not re.match("|".join(NOT_RUN), line)] == []
    assert [each for each in NOT_RUN if not any(re.match(each, line) for line in rest)] == []


def find_command(line):
    command, words = get_command(app), shlex.split(line)[1:]
    while words and hasattr(command, "commands") and words[0] != "--help":
        command = command.commands[words.pop(0)]
    return command, words


@pytest.mark.parametrize("line", [line for line in SHOWN if line.startswith("snellen ")])
def test_a_command_exists_and_takes_its_options(line):
    command, words = find_command(line)
    command.make_context("snellen", words)


@pytest.mark.parametrize("page", PAGES)
def test_commands_in_the_text_have_the_options_that_it_names(page):
    for line in re.findall(r"`(snellen [^`]*)`", PAGES[page].read_text()):
        options = {name for each in find_command(line)[0].params for name in each.opts}
        assert set(re.findall(r"--[\w-]+", line)) <= {*options, "--help"}, line


@pytest.mark.parametrize("page", PAGES)
def test_links_and_named_files_lead_somewhere(page):
    text = PAGES[page].read_text()
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = PAGES[page].parent / target if target else PAGES[page]
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
    for name in re.findall(r"(?<![\w/])(?:scripts|benchmarks|tests|docker)/[\w./-]*\w", text):
        assert (ROOT / name).exists(), name


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """The working folder, with the files that the examples name."""
    source, desk = tiny.write_challenge(tmp_path / "source"), tmp_path / "desk"
    (desk / "teams").mkdir(parents=True)
    monkeypatch.chdir(desk)
    shutil.copytree(source / "validation", "photos")
    for name in ("masks", "team_a"):
        shutil.copytree(source / "validation-masks", name)
    shutil.make_archive("team_b", "zip", "masks")
    shutil.copy(source / "challenge.yaml", desk)
    write_truth(source / "validation.csv", "truth.csv")
    for name, wrong in {"team_a": 1, "team_b": 3, "teams/a": 1, "teams/b": 3}.items():
        tiny.grades_file(desk / f"{name}.csv", wrong=wrong)
    book = openpyxl.Workbook()
    for row in csv.reader(Path("team_b.csv").read_text().splitlines()):
        book.active.append(row)
    book.save("team_b.xlsx")
    return desk


def write_truth(source, target, column="grade"):
    rows = csv.reader(source.read_text().replace("grade", column).splitlines())
    Path(target).write_text("\n".join(",".join(row[:2] + row[3:]) for row in rows))


def run(line):
    """In this process, which saves a second of imports for each line."""
    words = []
    for word in shlex.split(line)[1:]:
        words += map(str, sorted(Path().glob(word))) if "*" in word else [word]
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("line", ALONE)
def test_a_command_that_needs_no_server_runs(desk, line, request):
    if "reads.csv" in line:
        rows = [f"validation_{i:03},{i % 3},{i % 2}" for i in range(tiny.CASES["validation"])]
        Path("reads.csv").write_text("\n".join(["image,Simulated A,Simulated B", *rows]))
    if "check" in line:
        request.getfixturevalue("engine")
    if "model.zip" in line:
        shutil.copy("truth.csv", "labels.csv")
        write_bundle(desk / "model.zip", {"model.py": blocks("teams.md", "python")[0].encode()})
    if "model.tar" in line:
        spec = yaml.safe_load(tiny.SPEC)
        spec["tasks"] = {"lesions": spec["tasks"]["lesions"]}
        Path("challenge.yaml").write_text(yaml.safe_dump(spec))
        tiny.image(desk / "model.tar", tiny.PERFECT["lesions"])
    assert re.search(r"QWK|qwk|DSC", run(line))
    assert all(Path(made).exists() for made in re.findall(r"--(?:out|report) (\S+)", line))


@pytest.fixture
def training_desk(desk):
    torch = pytest.importorskip("torch")
    pytest.importorskip("timm")
    source = tiny.write_challenge(desk.parent / "more", cases={"train": 30, "test": 12})
    shutil.rmtree("photos")
    for split, names in {
        "train": ("photos", "unlabelled", "labels", "grades", "TRAINING"),
        "test": ("validation", "test", "other", "TEST"),
    }.items():
        for name in names:
            shutil.copytree(source / split, name)
            column = "Retinopathy grade" if name.isupper() else "grade"
            write_truth(source / f"{split}.csv", f"{name}.csv", column)
    shutil.copy("TRAINING/train_000.png", "TRAINING/IDRiD_118.png")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.mark.parametrize("name", TRAINING)
def test_training_runs_with_a_tiny_network(training_desk, engine, name):
    for line in TRAINING[name]:
        quick = " --size 32 --epochs 1" if re.search(r"(train|compare) ", line) else ""
        printed = run(line.replace("laptop", "tiny").replace("vit-b16", "test_vit") + quick)
    assert "QWK" in printed or Path("comparison/external/report.html").exists()


def test_the_training_example_runs(training_desk):
    exec(blocks("baselines.md", "python")[0], {})
    assert "model.py" in zipfile.ZipFile("bundle.zip").namelist()


def test_the_python_example_runs(capsys):
    exec(blocks("evaluate.md", "python")[0], {})
    assert capsys.readouterr().out.startswith("1 0.")


@pytest.mark.parametrize("page", ["teams.md", "evaluate.md"])
def test_the_prediction_table_is_scored(page, tmp_path):
    (tmp_path / "ours.csv").write_text("\n".join([*block(page, "image,"), "val_0002,0,1,0,0"]))
    (tmp_path / "truth.csv").write_text("image,grade\nval_0001,2\nval_0002,0")
    result = evaluate("classification", tmp_path / "truth.csv", [tmp_path / "ours.csv"])
    assert result["ours"].metrics["auroc"].value == 1


def test_the_yaml_examples_are_valid(tmp_path):
    roles = {}
    for text in blocks("challenge-yaml.md", "yaml"):
        (tmp_path / "challenge.yaml").write_text(text)
        spec = load_spec(tmp_path / "challenge.yaml")
        roles[spec.slug] = [phase.role for phase in spec.all_phases.values()]
    both = ["validation", "test"]
    assert roles == {"idrid": ["validation"], "eyes": both, "mmac-2027": both}


@needs_data
def test_the_idrid_example_passes_the_checks_of_an_import(tmp_path):
    (tmp_path / "challenge.yaml").write_text(blocks("challenge-yaml.md", "yaml")[0])
    spec = locate(DATA, tmp_path, spec_file=tmp_path / "challenge.yaml")
    surveys = [
        survey(slug, name, task.rules, dataset)
        for slug, task in spec.tasks.items()
        for name, dataset in task.datasets.items()
    ]
    require_sound(surveys)
    assert [len(each.truth.cases) for each in surveys] == [395, 103, 81]


def own_installation(folder, **extra):
    return os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "DJANGO_SETTINGS_MODULE": "snellen_platform.settings",
        "SNELLEN_HOME": str(folder / "home"),
        "XDG_CONFIG_HOME": str(folder / "config"),
        **extra,
    }


def shell(script, folder, env, typed=""):
    # With no terminal, a password is read from stdin.
    options = {"cwd": folder, "env": env, "input": typed, "start_new_session": True}
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def sign_up(url, **options):
    """The new account's token."""
    with requests.Session() as visitor:
        page = f"{url}/accounts/signup/"
        csrf = re.search(r'middlewaretoken" value="(\w+)', visitor.get(page, **options).text)[1]
        form = {"csrfmiddlewaretoken": csrf, "username": "member", "password1": PASSWORD}
        visitor.post(page, form, headers={"Origin": url}, **options).raise_for_status()
    login = {"login": "member", "password": PASSWORD}
    return requests.post(f"{url}/api/tokens", json=login, **options).json()["secret"]


@pytest.fixture(scope="module")
def site(tmp_path_factory, engine):
    """`snellen serve`, with a challenge that has the examples' names, and a team."""
    folder = tmp_path_factory.mktemp("site")
    spec = tiny.write_challenge(folder / "demo") / "challenge.yaml"
    spec.write_text(tiny.SPEC.replace("grading:", "classification:"))
    env = own_installation(folder, SNELLEN_METRICS_TOKEN="THE_TOKEN")
    shell("snellen import demo --slug demo", folder, env)
    served, team = Site(folder / "serve.log", env=env), requests.Session()
    try:
        token = sign_up(served.url)
        team.headers["Authorization"] = f"Bearer {token}"
        api = f"{served.url}/api/challenges/demo"
        team.post(f"{api}/teams", json={"name": "Ours", "accepts_terms": True}).raise_for_status()
        yield SimpleNamespace(url=served.url, api=api, team=team, token=token, env=env)
    finally:
        team.close()
        served.stop()


def test_a_team_goes_from_the_kit_to_a_score(site, tmp_path):
    kit = site.team.get(f"{site.api}/tasks/classification/kit").content
    (tmp_path / "demo-classification-kit.zip").write_bytes(kit)
    script = "\n".join(TEAM).replace(ADDRESS, site.url)
    checked, submitted = shell(script, tmp_path, site.env, f"member\n{PASSWORD}\n").split("Logged")
    assert "QWK" in checked
    assert "validation: finished" in submitted


def test_curl_submits_and_gets_the_leaderboard(site, tmp_path):
    tiny.bundle(tmp_path / "bundle.zip", tiny.PERFECT["grading"])
    script = "\n".join(CURL).replace(ADDRESS, site.url)
    env = site.env | {"SNELLEN_TOKEN": site.token}
    # The same file again is the same submission, so this ends once it is on the leaderboard.
    until(lambda: '"Ours","First try"' in shell(script, tmp_path, env))


def test_the_tus_example_submits_an_image(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SNELLEN_TOKEN", site.token)
    tiny.image(tmp_path / "model.tar", "0")
    exec(blocks("api.md", "python")[0].replace(ADDRESS, site.url), {})
    assert site.team.get(f"{site.api}/submissions").json()["items"][0]["name"] == "model"


def test_the_scrape_job_gets_every_gauge_of_the_table(site):
    [job] = yaml.safe_load(blocks("operations.md", "yaml")[0])["scrape_configs"]
    headers = {"Authorization": f"Bearer {job['authorization']['credentials']}"}
    gauges = re.findall(r"TYPE (\w+)", requests.get(f"{site.url}/metrics", headers=headers).text)
    assert set(gauges) == set(re.findall(r"`(snellen_\w+)`", PAGES["operations.md"].read_text()))


def test_behind_the_nginx_example_people_sign_up_over_https(tmp_path):
    if not (nginx := shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")):
        missing("There is no nginx. scripts/test installs it.")
    outer, inner = free_ports(2)
    env = own_installation(tmp_path, SNELLEN_URL=(url := f"https://localhost:{outer}"))
    key = "-newkey rsa:2048 -nodes -keyout eyes.key -out eyes.crt -subj /CN=localhost"
    shell(f"openssl req -x509 {key} -addext subjectAltName=DNS:localhost", tmp_path, env)
    server = blocks("deployment.md", "nginx")[0].replace("/etc/ssl/", "")
    server = server.replace("8000", str(inner), 1).replace(
        "listen 443", f"listen 127.0.0.1:{outer}"
    )
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    private = "access_log off;" + "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    alone = "daemon off; master_process off; pid nginx.pid; events {}"
    (tmp_path / "nginx.conf").write_text(f"{alone} http {{ {private} {server} }}")
    with ExitStack() as stack:
        command = [*TIED, nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
        stack.callback(stack.enter_context(subprocess.Popen(command)).terminate)
        served = Site(tmp_path / "serve.log", "--web-only", f"--port={inner}", env=env)
        stack.callback(served.stop)
        assert sign_up(url, verify=str(tmp_path / "eyes.crt"))
