"""The tests' rig, for benchmarks that run the real graph. Traffic stays on loopback."""

import contextlib
import io
import os
import sys
import tempfile
from pathlib import Path

from affect_teleop.cli import main
from affect_teleop.graph.plan import network_environment
from affect_teleop.signals.synthetic import LAB_CHANNELS
from affect_teleop.signals.synthetic.study import write_synthetic_study

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
os.environ |= network_environment("local")
os.environ |= {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}

from support.ros import Ros, claim_domain
from support.wire import Wire


@contextlib.contextmanager
def bench(protocol="pioneer"):
    """A probe on a domain of its own, and an emulated robot."""
    domain, claim = claim_domain()
    with claim, tempfile.TemporaryDirectory() as folder, Wire(folder, protocol) as wire:
        os.environ |= {"ROS_DOMAIN_ID": str(domain), "ROS_HOME": folder, "XDG_STATE_HOME": folder}
        ros = Ros(Path(folder), domain)
        try:
            yield ros, wire
        finally:
            with contextlib.redirect_stdout(io.StringIO()):
                ros.close()


def nine_channel_words(folder):
    """Launch arguments for all nine channels at 1000 Hz, with a model that uses them."""
    labels = write_synthetic_study(folder / "study", people=3, seed=1, channels=LAB_CHANNELS)
    model = folder / "nine.json"
    with contextlib.redirect_stdout(sys.stderr):
        assert main(["train", str(labels), "--target", "engagement", "-o", str(model)]) == 0
    return "source:=synthetic", "synthetic_channels:=laboratory", f"model:={model}"


def process_use(pid):
    """CPU seconds, resident megabytes and threads."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    cpu_s = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return cpu_s, int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6, int(fields[17])
