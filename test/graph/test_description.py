"""What gets started, and what is refused before anything is."""

from pathlib import Path

import pytest

from affect_teleop.graph.arguments import ARGUMENTS, split_words
from affect_teleop.graph.config_file import read_config
from affect_teleop.graph.description import DEFAULTS, describe_graph
from affect_teleop.settings import flatten

SHIPPED = Path(__file__).parents[2] / "config" / "teleop.yaml"


@pytest.fixture
def plan(tmp_path):
    def describe(words, config=None):
        texts = split_words(words.split())
        if config:
            (tmp_path / "config.yaml").write_text(config)
            texts["config"] = str(tmp_path / "config.yaml")
        described = describe_graph(texts, tmp_path)
        return described, {node.name: node.parameters for node in described.nodes}

    return describe


def test_the_shipped_file_has_every_parameter_at_its_default():
    written = read_config(SHIPPED, DEFAULTS)
    for node, settings in DEFAULTS.items():
        elsewhere = {*ARGUMENTS, "state_dir", *(written["arbiter"] if node != "arbiter" else ())}
        expected = {key: value for key, value in flatten(settings).items() if key not in elsewhere}
        assert written[node] == expected, node


def test_the_simulator_keeps_to_its_own_namespace_and_gets_the_script(plan):
    described, nodes = plan("")
    assert (described.namespace, described.network) == ("/sim", "local")
    assert nodes["simulator"]["scripted_driver"]
    assert nodes["simulator"]["port"] == nodes["bridge"]["port"]
    assert nodes["engagement"]["model"] == "synthetic"


def test_a_foreign_base_gets_only_what_was_named(plan):
    words = "robot:=NONE source:=none joystick:=none console:=False speech:=false stamped:=true"
    described, nodes = plan(words)
    assert (described.namespace, set(nodes)) == ("/", {"arbiter", "story"})
    assert nodes["arbiter"]["stamped"]


def test_each_side_starts_its_own_nodes(plan):
    assert set(plan("network:=lan side:=robot")[1]) == {"arbiter", "simulator", "bridge"}
    assert not {"arbiter", "bridge"} & set(plan("network:=lan side:=operator")[1])


def test_without_a_display_it_runs_headless_and_says_so(plan, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    described, nodes = plan("source:=none")
    assert ("console" in nodes, "no display" in described.notes[0]) == (False, True)


def test_full_speed_is_written_once_and_the_command_line_outranks_the_file(plan):
    config = "arbiter: {ros__parameters: {max_linear_mps: 1, adapt: false, stamped: true}}"
    nodes = plan("source:=none adapt:=true", config)[1]
    for node in ("arbiter", "joystick", "bridge"):
        assert (nodes[node]["max_linear_mps"], nodes[node]["stamped"]) == (1.0, True)
    assert "adapt" not in nodes["arbiter"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("recoding:=a.zip", "did you mean recording?"),
        ("speed=10", "name:=value"),
        ("speed:=fast", "speed must be a number"),
        ("speed:=0", "speed must be above 0"),
        ("speed:=nan", "finite"),
        ("robot:=pioner", "did you mean pioneer?"),
        ("adapt:=maybe", "true or false"),
        ("namespace:=1st", "no ROS name"),
        ("remap:=scan", "FROM=TO"),
        ("side:=robot", "network:=lan"),
        ("port:=/dev/null", "robot:=pioneer"),
        ("robot:=pioneer port:=/dev/absent", "/dev/absent"),
        ("robot:=pioneer source:=none", "port"),
        ("robot:=none", "name what reads the operator"),
        ("robot:=none source:=synthetic", "model:=synthetic"),
        ("source:=none model:=starter", "uses no model"),
        ("recording:=absent.zip", "absent.zip"),
        ("model:=absent.json", "absent.json"),
        ("config:=absent.yaml", "absent.yaml"),
    ],
)
def test_a_mistake_gets_one_line(cli, words, message):
    status, output, error = cli("run", *words.split())
    assert (status, output, error.count("\n")) == (2, "", 1)
    assert message in error


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("arbiter: {ros__parameters: {stop_after: 5}}", "did you mean stop_after_s?"),
        ("arbitter: {ros__parameters: {stop_after_s: 5}}", "did you mean arbiter?"),
        ("arbiter: {stop_after_s: 5}", "ros__parameters"),
        ("/**: {ros__parameters: {low_below: 8}}", "under high_from"),
        ("arbiter: {ros__parameters: {phrases: {stop_low: ''}}}", "cannot be empty"),
        ("arbiter: [", "not valid YAML"),
        ("&loop {again: *loop}", "nests deeper"),
    ],
)
def test_a_mistake_in_the_parameter_file_gets_one_line(cli, tmp_path, config, message):
    (tmp_path / "config.yaml").write_text(config)
    status, _, error = cli("run", f"config:={tmp_path / 'config.yaml'}")
    assert (status, error.count("\n")) == (2, 1)
    assert message in error
