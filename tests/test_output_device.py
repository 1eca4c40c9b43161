"""Devices that come and go, behind a stand-in for PortAudio."""

import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from tests.gui.screen import wait_for
from whaleview import WhaleviewError
from whaleview.audio import playback
from whaleview.audio.output_device import on_device_thread
from whaleview.audio.playback import Player

TONE = np.sin(np.arange(2000) / 2)
RATES_HZ = {"speakers": 48_000, "headphones": 44_100}


class FakePortAudio:
    """Like the real one, it knows only the devices that were plugged in when it started."""

    class PortAudioError(Exception):
        pass

    def __init__(self):
        self.host = "Core Audio"
        self.plugged = ["speakers"]  # the last is the system's default
        self.listed = ["speakers"]
        self.restarts = 0
        self.streams = []
        self.threads = set()
        self.may_go_on = threading.Event()
        self.may_go_on.set()

    def _terminate(self):
        assert all(stream.is_closed for stream in self.streams), "a live stream was freed"
        self.threads.add(threading.current_thread())

    def _initialize(self):
        assert self.may_go_on.wait(60)
        self.restarts += 1
        self.listed = list(self.plugged)

    @property
    def _names(self):
        return {
            "MME": ["microphone", "mapper", *self.listed],
            "ALSA": [*self.listed, "pulse", "default"],
            "Core Audio": ["microphone", *self.listed],
        }[self.host]

    def query_hostapis(self, _):
        return {"name": self.host, "devices": range(len(self._names))}

    def query_devices(self, index=None, kind=None):
        if not self.listed:
            raise self.PortAudioError("Error querying device -1")
        name = self._names[-1 if kind else index]
        return {
            "name": name,
            "index": self._names.index(name),
            "hostapi": 0,
            "max_output_channels": 0 if name == "microphone" else 2,
            "default_samplerate": RATES_HZ.get(name, 32_000),
        }

    def OutputStream(self, rate_hz, device, **_):
        self.threads.add(threading.current_thread())
        name = self._names[device]
        if name in ("mapper", "default") and self.plugged:
            name = self.plugged[-1]
        if name not in self.plugged:
            raise self.PortAudioError("Device unavailable")
        stream = SimpleNamespace(name=name, rate_hz=rate_hz, latency=0.01, is_closed=False)
        stream.start = lambda: None
        stream.close = lambda **_: setattr(stream, "is_closed", True)
        self.streams.append(stream)
        return stream


def finish_waiting_calls():
    done = threading.Event()
    on_device_thread(done.set)
    assert done.wait(60)


@pytest.fixture
def portaudio(monkeypatch):
    finish_waiting_calls()
    monkeypatch.setitem(sys.modules, "sounddevice", fake := FakePortAudio())
    monkeypatch.setattr(playback, "STALL_S", 600)
    return fake


@pytest.fixture
def player(portaudio):
    yield (player := Player())
    player.stop()
    finish_waiting_calls()
    assert all(stream.is_closed for stream in portaudio.streams)


def play(player):
    player.play(TONE, 2000)
    finish_waiting_calls()
    player.raise_if_failed()


def test_each_sound_goes_to_the_present_default_at_its_rate(portaudio, player):
    for plugged in (["speakers"], ["speakers", "headphones"], ["speakers"]):
        portaudio.plugged = plugged
        play(player)
    assert [(stream.name, stream.rate_hz) for stream in portaudio.streams] == [
        ("speakers", 48_000),
        ("headphones", 44_100),
        ("speakers", 48_000),
    ]
    assert len(portaudio.threads) == 1 and threading.current_thread() not in portaudio.threads


def test_a_recording_goes_to_the_present_default_with_one_restart(portaudio, player):
    portaudio.plugged.append("headphones")
    player.start(np.zeros(10, np.float32), player.device_rate_hz(), 1.0)
    finish_waiting_calls()
    (stream,) = portaudio.streams
    assert (stream.name, stream.rate_hz, portaudio.restarts) == ("headphones", 44_100, 1)


@pytest.mark.parametrize("host", ["MME", "ALSA"])
def test_windows_and_a_sound_server_follow_the_default_without_a_restart(portaudio, player, host):
    portaudio.host = host
    play(player)
    portaudio.plugged.append("headphones")
    play(player)
    assert [stream.name for stream in portaudio.streams] == ["speakers", "headphones"]
    assert portaudio.restarts == 0


@pytest.mark.parametrize("host", ["MME", "Core Audio"])
def test_sound_comes_back_with_a_device(portaudio, player, host):
    portaudio.host = host
    portaudio.plugged = []
    with pytest.raises(WhaleviewError, match="No sound"):
        play(player)
    assert not player.is_playing
    portaudio.plugged = ["headphones"]
    play(player)
    assert player.is_playing and portaudio.streams[-1].name == "headphones"


def test_a_device_that_stops_asking_for_sound_ends_it(portaudio, player, monkeypatch):
    play(player)
    assert player.is_playing
    monkeypatch.setattr(playback, "STALL_S", 0.05)
    wait_for(lambda: not player.is_playing)


def test_a_slow_device_holds_nobody_up_and_gets_only_the_last_sound(portaudio, player):
    portaudio.may_go_on.clear()
    for _ in range(5):
        player.play(TONE, 2000)
        wait_for(lambda: portaudio.threads)
    assert player.is_playing and not portaudio.streams
    portaudio.may_go_on.set()
    finish_waiting_calls()
    assert len(portaudio.streams) == 1 and portaudio.restarts == 2


def test_portaudio_is_not_restarted_under_a_sound(portaudio, player):
    play(player)
    assert Player().device_rate_hz() == 48_000
    assert portaudio.restarts == 1 and player.is_playing
