"""`save` and `load`: files move between the engines, and bad files are refused clearly."""

import collections
import importlib
import io
import os
import pickle
import warnings
import zipfile

import numpy as np
import pytest

import teachgrad
from tests.oracle import assert_same, plain, pytorch

both_formats = pytest.mark.parametrize("zipped", [True, False], ids=["zip", "old"])


def saved(value, engine=teachgrad, zipped=True, **options):
    file = io.BytesIO()
    engine.save(value, file, _use_new_zipfile_serialization=zipped, **options)
    return file.getvalue()


def loaded(data, engine=teachgrad, **options):
    return engine.load(io.BytesIO(data), **options)


def directions():
    return (teachgrad, pytorch()), (pytorch(), teachgrad), (teachgrad, teachgrad)


def odds_and_ends(torch):
    base = torch.arange(12.0).reshape(3, 4)
    labelled = torch.ones(2)
    labelled.note = "kept"
    dtypes = "bool uint8 int8 int16 int32 int64 float16 float32 float64"
    return {
        "views": [base, base[1:, ::2], base.t(), base[0].expand(2, 4), base[1, 1]],
        "dtypes": [torch.ones(2, dtype=getattr(torch, name)) for name in dtypes.split()],
        "empty": [torch.zeros(0), torch.zeros(2, 0, dtype=torch.int64), torch.zeros(0, 3)],
        "tracked": [torch.nn.Parameter(base.clone()), torch.ones(2, requires_grad=True) * 2],
        "labelled": labelled,
        "names": [base.shape, base.dtype, base.device, base.layout],
        "python": [None, True, 2**70, 1.5, "é", b"\xff\x00", (1,), {3}, collections.Counter("aa")],
    }


@pytest.mark.pytorch
@both_formats
def test_every_kind_of_value_crosses_over(zipped):
    for writer, reader in directions():
        got, wanted = (
            loaded(saved(odds_and_ends(writer), writer, zipped), reader),
            odds_and_ends(reader),
        )
        assert_same(plain(got), plain(wanted))
        for view, original in zip(got["views"], wanted["views"], strict=True):
            assert view.stride() == original.stride()
            assert view.storage_offset() == original.storage_offset()
        got["views"][0].zero_()
        assert not any(view.sum() for view in got["views"]), "the views no longer share memory"
        assert [type(each).__name__ for each in got["tracked"]] == ["Parameter", "Tensor"]
        assert got["tracked"][1].is_leaf
        assert got["labelled"].note == "kept"


def learner(torch):
    nn = torch.nn
    model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(4, 1))
    return model, torch.optim.Adam(model.parameters(), lr=0.1)


def train(torch, model, optimizer):
    losses = []
    for _ in range(3):
        optimizer.zero_grad()
        losses.append(model(torch.randn(8, 3)).pow(2).mean())
        losses[-1].backward()
        optimizer.step()
    return [loss.item() for loss in losses]


@pytest.mark.pytorch
def test_training_resumes_on_the_other_engine(tmp_path):
    for writer, reader in directions():
        writer.manual_seed(0)
        model, optimizer = learner(writer)
        train(writer, model, optimizer)
        parts = model.state_dict(), optimizer.state_dict(), writer.get_rng_state()
        writer.save(parts, tmp_path / "checkpoint.pt")
        wanted = train(writer, model, optimizer)

        model, optimizer = learner(reader)
        weights, moments, stream = reader.load(tmp_path / "checkpoint.pt")
        model.load_state_dict(weights)
        optimizer.load_state_dict(moments)
        reader.set_rng_state(stream)
        assert train(reader, model, optimizer) == pytest.approx(wanted, rel=1e-3)


@pytest.mark.pytorch
@both_formats
def test_a_whole_model_can_be_saved(zipped):
    for writer, reader in (teachgrad, pytorch()), (teachgrad, teachgrad):
        writer.manual_seed(0)
        model = learner(writer)[0].eval()
        data = saved(model, writer, zipped)
        with pytest.raises(pickle.UnpicklingError, match="Weights only load failed"):
            loaded(data, reader)
        twin, calls = loaded(data, reader, weights_only=False), []
        twin.register_forward_hook(lambda *args, calls=calls: calls.append(1))
        assert isinstance(twin, reader.nn.Sequential)
        assert_same(plain(twin(reader.ones(2, 3))), plain(model(writer.ones(2, 3))))
        assert calls == [1]


@pytest.mark.pytorch
def test_pytorch_can_map_our_file_into_memory(tmp_path):
    teachgrad.save([teachgrad.arange(3), teachgrad.ones(5)], tmp_path / "a.pt")
    first, second = pytorch().load(tmp_path / "a.pt", mmap=True)
    assert (first.tolist(), second.data_ptr() % 64) == ([0, 1, 2], 0)


@both_formats
@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_any_protocol(protocol, zipped):
    data = saved({"a": teachgrad.arange(3)}, zipped=zipped, pickle_protocol=protocol)
    assert loaded(data)["a"].tolist() == [0, 1, 2]


def test_equal_objects_give_equal_files():
    assert saved(teachgrad.arange(3)) == saved(teachgrad.arange(3))


def test_map_location_in_each_form():
    data = saved(teachgrad.ones(2), zipped=False).replace(b"\x03\0\0\0cpu", b"\x06\0\0\0cuda:7")
    with pytest.raises(RuntimeError, match="map_location='cpu'"):
        loaded(data)
    for form in "cpu", teachgrad.device("cpu"), {"cuda:7": "cpu"}, lambda storage, _: storage:
        assert loaded(data, map_location=form).tolist() == [1, 1]


class Settings:
    def __init__(self):
        self.rate = 0.1


class MakesAFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@both_formats
def test_load_runs_no_code_unless_asked(tmp_path, zipped):
    data = saved(MakesAFolder(tmp_path / "made"), zipped=zipped)
    with pytest.raises(pickle.UnpicklingError, match="mkdir"):
        loaded(data)
    assert not (tmp_path / "made").exists()
    loaded(data, weights_only=False)
    assert (tmp_path / "made").exists()


def test_a_class_can_be_allowed():
    serialization, data = teachgrad.serialization, saved(Settings())
    with serialization.safe_globals([Settings]):
        assert loaded(data).rate == 0.1
    with pytest.raises(pickle.UnpicklingError, match="Settings"):
        loaded(data)
    serialization.add_safe_globals([Settings])
    assert serialization.get_safe_globals() == [Settings]
    serialization.clear_safe_globals()
    assert serialization.get_safe_globals() == []


def test_numpy_arrays_need_trust():
    data = saved({"mean": np.arange(2.0)})
    with pytest.raises(pickle.UnpicklingError, match="numpy"):
        loaded(data)
    assert loaded(data, weights_only=False)["mean"].tolist() == [0, 1]
    rebuild = importlib.import_module("numpy._core.multiarray")._reconstruct
    with teachgrad.serialization.safe_globals(
        [rebuild, np.ndarray, np.dtype, np.dtypes.Float64DType]
    ):
        assert loaded(data)["mean"].tolist() == [0, 1]


def repacked(data, change=lambda name, record: record, rename=str):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w", 8) as new:
        for name in old.namelist():
            new.writestr(rename(name), change(name, old.read(name)))
    return file.getvalue()


def with_pickle(program):
    data = saved(teachgrad.ones(2))
    return repacked(data, lambda name, record: program if name.endswith(".pkl") else record)


def test_a_file_cannot_change_the_library():
    with pytest.raises(pickle.UnpicklingError, match="attributes"):
        loaded(with_pickle(b"ctorch\nfloat32\n(Vname\nVchanged\ndb."))
    assert teachgrad.float32.name == "float32"


def test_a_tensor_cannot_reach_beyond_its_block():
    def lengthen(name, record):
        return record.replace(b"K\x07\x85", b"K\x63\x85")

    with pytest.raises(RuntimeError, match="out of bounds"):
        loaded(repacked(saved(teachgrad.ones(7)), lengthen))


@pytest.mark.parametrize("rename", ["models/{}", "é/{}"])
def test_an_archive_that_was_unpacked_and_packed_again(rename):
    assert loaded(repacked(saved(teachgrad.arange(2)), rename=rename.format)).tolist() == [0, 1]


def test_a_big_endian_file():
    def swap(name, record):
        return {"archive/byteorder": b"big", "archive/data/0": record[::-1]}.get(name, record)

    assert loaded(repacked(saved(teachgrad.tensor(1.5)), swap)).item() == 1.5


@both_formats
def test_a_file_cut_short_anywhere_is_explained(zipped):
    data = saved({"w": teachgrad.arange(20.0)}, zipped=zipped)
    for length in range(len(data)):
        with pytest.raises((RuntimeError, EOFError, pickle.UnpicklingError), match="fix: "):
            loaded(data[:length])


def test_a_changed_byte_is_explained_or_harmless():
    data = saved({"w": teachgrad.arange(20.0)})
    for at in range(len(data)):
        try:
            value = loaded(data[:at] + bytes([data[at] ^ 0x41]) + data[at + 1 :])
        except (RuntimeError, pickle.UnpicklingError) as error:
            assert "fix: " in str(error)
        else:
            assert value["w"].tolist() == list(range(20))


def test_what_is_no_saved_file(tmp_path):
    np.savez(tmp_path / "arrays.npz", a=np.ones(1))
    with pytest.raises(RuntimeError, match="not written by"):
        teachgrad.load(tmp_path / "arrays.npz")
    with pytest.raises(pickle.UnpicklingError, match="DOCTYPE"):
        loaded(b"<!DOCTYPE html>")
    with pytest.raises(FileNotFoundError):
        teachgrad.load(tmp_path / "missing.pt")
    for wrong in saved(1), io.StringIO("text"):
        with pytest.raises(AttributeError, match="seekable"):
            teachgrad.load(wrong)


@pytest.mark.pytorch
def test_a_dtype_that_teachgrad_lacks_is_refused():
    with pytest.raises(NotImplementedError, match="does not support"):
        loaded(saved(pytorch().ones(1).to(pytorch().uint32), pytorch()))


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def disk_full(descriptor):
        raise OSError("No space left on device")

    path = tmp_path / "model.pt"
    teachgrad.save("old", path)
    with pytest.raises((pickle.PicklingError, AttributeError)):
        teachgrad.save([teachgrad.ones(2), lambda: None], path)
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        teachgrad.save("new", path)
    assert (teachgrad.load(path), list(tmp_path.iterdir())) == ("old", [path])


def test_save_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "model.pt", tmp_path / "latest.pt"
    path.touch(0o600)
    link.symlink_to(path)
    teachgrad.save(1, str(link))
    assert (link.is_symlink(), teachgrad.load(path), path.stat().st_mode & 0o777) == (
        True,
        1,
        0o600,
    )


def test_save_explains_a_bad_destination(tmp_path):
    with pytest.raises(RuntimeError, match="Parent directory"):
        teachgrad.save(1, tmp_path / "missing" / "a.pt")
    with pytest.raises(RuntimeError, match="cannot be opened"):
        teachgrad.save(1, tmp_path)
    with pytest.raises(AttributeError, match="object comes first"):
        teachgrad.save("a.pt", {})


def test_hooks_are_left_behind_with_a_warning():
    tensor = teachgrad.ones(1, requires_grad=True)
    tensor.register_hook(print)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        twin = loaded(saved(tensor))
    assert ("will not be serialized" in str(caught[0].message), twin._backward_hooks) == (
        True,
        None,
    )
