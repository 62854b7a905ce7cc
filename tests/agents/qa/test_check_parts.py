"""Screenshot comparison, triggers and addresses."""

from io import BytesIO

import pytest
from PIL import Image
from tests.support.built_in.qa.outcomes import Bug, Untested
from tests.support.built_in.qa.repertoire import first_match, triggers_for
from tests.support.built_in.qa.screenshots import Baselines, difference
from tests.support.built_in.qa.sites import Site
from tests.support.built_in.qa.steps import LooksLike, Written

HOME = LooksLike(looks_like="../home")


def picture(colour="white", size=(40, 30)):
    image = Image.new("RGB", size, "white")
    image.paste(colour, (5, 6, 15, 10))
    image.save(png := BytesIO(), "PNG")
    return png.getvalue()


def test_a_difference_is_counted_and_placed():
    assert difference(picture(), picture("#fafafa")).pixels == 0
    found = difference(picture(), picture("#ffffc0"))
    assert (found.pixels, found.where) == (40, "within 10x4 at (5, 6)")
    assert difference(picture(), picture(size=(40, 32))).pixels == 80


def test_a_baseline_changes_only_when_new_looks_are_accepted(tmp_path):
    usual = Baselines(tmp_path, (40, 30))
    usual.compare(HOME, picture())
    for _ in range(2):
        with pytest.raises(Bug, match="40 pixels"):
            usual.compare(HOME, picture("blue"))
    Baselines(tmp_path, (40, 30), accepting=True).compare(HOME, picture("blue"))
    usual.compare(HOME, picture("blue"))

    (file,) = tmp_path.iterdir()
    file.write_text("damaged")
    with pytest.raises(Untested, match="Delete it"):
        usual.compare(HOME, picture())


@pytest.mark.parametrize(
    ("changed", "again", "unrelated"),
    [
        (["src/auth/a.py", "src/auth/jwt/b.py"], "src/auth/new.py", "src/authors/a.py"),
        (["app/[id]/my page.tsx"], "app/[id]/layout.tsx", "app/i/page.tsx"),
        (["middleware.ts"], "middleware.ts", "package.json"),
        ([f"src/auth/{n}/a.py" for n in range(300)], "src/auth/new/a.py", "src/cart/a.py"),
    ],
)
def test_learned_triggers_cover_the_changed_folders_alone(changed, again, unrelated):
    (trigger,) = triggers_for(changed)
    assert first_match([trigger], [unrelated, again]) == again


def test_two_stars_also_stand_for_no_folder():
    assert first_match(["src/**/*.py"], ["lib/a.py", "src/a.py"]) == "src/a.py"


def test_only_what_lies_below_the_base_has_a_path():
    site = Site("https://shop.example/app")
    assert site.path("https://shop.example:443/app/cart?n=1#top") == "/cart?n=1"
    outside = [
        "https://shop.example/apple",
        "http://shop.example/app",
        "https://shop.example.test/app",
        "tel:1",
    ]
    assert not any(map(site.path, outside))


@pytest.mark.parametrize(
    ("step", "advice"),
    [
        ({"open": "//shop.example/"}, "only to the base URL"),
        ({"request": "GET https://shop.example/"}, "only to the base URL"),
        ({"request": "/api"}, "a method and a path"),
        ({"request": "GET /api", "expect": "body."}, "not valid CEL"),
        ({"request": "GET /api", "schema": {"type": "list"}}, "not a JSON schema"),
        ({"fill": "Email"}, "either `text`"),
    ],
)
def test_a_step_that_cannot_work_is_refused_before_anything_runs(step, advice):
    with pytest.raises(ValueError, match=advice):
        Written(steps=[step])
