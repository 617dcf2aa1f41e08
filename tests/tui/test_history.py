from pi_textual.tui.history import MOST_CHARACTERS, MOST_PROMPTS, History


async def test_the_file_is_private_bounded_and_survives_damage(folders):
    path, first, second = folders.data_dir / "history.jsonl", History(), History()
    for number in range(2 * MOST_PROMPTS):
        first.add(f"prompt\n{number}", "id", path)
    with path.open("ab") as file:
        file.write(b'[1]\n"torn\xff')
    first.add("prompt\n600", "id", path)
    await second.load(path)
    assert second.prompts == first.prompts and second.prompts[-2:] == ["prompt\n999", "prompt\n600"]
    assert len(path.read_text().splitlines()) == MOST_PROMPTS and path.stat().st_mode & 0o777 == 0o600


async def test_a_huge_draft_is_kept_until_later_ones_fill_the_room(folders):
    path, history = folders.data_dir / "history.jsonl", History()
    for text in ("a" * (MOST_CHARACTERS + 1), "small", "b" * MOST_CHARACTERS):
        history.add(text, "id", path)
        await (restarted := History()).load(path)
        assert (restarted.prompts[0][0] == "a") == (text[0] != "b")
    assert path.stat().st_size < MOST_CHARACTERS + 100
