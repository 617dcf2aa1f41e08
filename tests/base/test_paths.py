from pathlib import Path

import pytest

from pi_textual.base.paths import Folders, shorten_path

HOME, CWD = Path("/h"), Path("/h/p")


@pytest.mark.parametrize("setting, folder", [("", "/h/.pi/agent"), ("~/x", "/h/x"), ("x", "/h/p/x"), ("/x", "/x")])
def test_the_agent_folder_follows_the_environment(setting, folder):
    folders = Folders.locate({"HOME": "/h", "PI_CODING_AGENT_DIR": setting}, CWD)
    assert (folders.agent_dir, folders.data_dir, folders.project_dir) == (
        Path(folder),
        Path(folder, "pit"),
        CWD / ".pi",
    )


@pytest.mark.parametrize("text, path", [("~", "/h"), ("~//x", "/h/x"), ("~x", "/h/p/~x"), ("a/~", "/h/p/a/~")])
def test_only_a_leading_tilde_is_home(text, path):
    assert Folders(HOME, HOME, CWD).resolve(text) == Path(path)


@pytest.mark.parametrize("path, text", [("/h/p/a", "a"), ("/h/p", "~/p"), ("/h", "~"), ("/home", "/home")])
def test_paths_are_shortened(path, text):
    assert shorten_path(Path(path), HOME, CWD) == text
