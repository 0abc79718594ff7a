"""The recorder of teachgrad's own engine."""

from teachgrad._version import VERSION
from teachgrad.debugger.capture.native import Probe
from teachgrad.debugger.capture.recording import RecordingTo
from teachgrad.debugger.trace import events

recording_to = RecordingTo("teachgrad", VERSION, Probe, lambda settings: list(events.KINDS))
