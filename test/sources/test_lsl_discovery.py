import subprocess
import sys

import pytest

pytestmark = pytest.mark.realtime

# The only way out of the namespace is a link to itself, whose queries are counted.
NETWORK = """
ip link set lo up
ip link add out type veth peer name back
sysctl -qw net.ipv6.conf.out.disable_ipv6=1
ip address add 192.0.2.1/24 broadcast + dev out
ip link set back up
ip link set out up
ip route add default dev out
exec "$@"
"""
SEARCH = """
import sys
from affect_teleop.sources.lsl import load_pylsl
pylsl = load_pylsl(sys.argv[1])
outlet = pylsl.StreamOutlet(pylsl.StreamInfo("EDA", "EDA", source_id="1"))
[found] = {info.session_id() for info in pylsl.resolve_streams(0.5)}
[link] = [line.split() for line in open("/proc/net/dev") if "out:" in line]
print(found, link[10])
"""


@pytest.mark.parametrize("network", ["local", "lan"])
def test_only_lan_sends_beyond_loopback_and_the_labs_session_is_kept(
    network, tmp_path, monkeypatch
):
    pytest.importorskip("pylsl")
    isolated = ["unshare", "--net", "--map-root-user", "sh", "-ec", NETWORK, "sh"]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("network namespaces are not available")
    config = tmp_path / "lsl_api.cfg"
    config.write_text("[multicast]\nResolveScope = site\n[lab]\nSessionID = room-2\n")
    monkeypatch.setenv("LSLAPICFG", str(config))
    words = [*isolated, sys.executable, "-c", SEARCH, network]
    session, packets = subprocess.run(words, capture_output=True, check=True).stdout.split()
    assert session == b"room-2"
    assert (int(packets) > 0) == (network == "lan")
