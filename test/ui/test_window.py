from affect_teleop.ui.window import placement

SIZE, LAPTOP, MONITOR = (1280, 800), (1366, 768), (1920, 1080)


def test_one_window_is_cut_to_the_desktop():
    assert placement([LAPTOP, MONITOR], SIZE, None) == (0, (1280, 768), None)


def test_two_windows_share_one_screen_side_by_side():
    assert placement([MONITOR], SIZE, 0) == (0, (960, 600), (0, 240))
    assert placement([MONITOR], SIZE, 1) == (0, (960, 600), (960, 240))


def test_two_windows_get_a_screen_each():
    assert placement([LAPTOP, MONITOR], SIZE, 0) == (0, (1280, 768), None)
    assert placement([LAPTOP, MONITOR], SIZE, 1) == (1, SIZE, None)
