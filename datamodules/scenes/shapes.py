"""A model of each kind, about one unit across. It stands on z = 0, faces -y, and its body is on the z axis."""

from itertools import product

from datamodules.scenes.meshes import Mesh, arch, around, box, curved, join, ring, rod, slab, sphere, stepped

SHADED, DARK, BLACK, PALE = -0.45, -0.7, -0.93, 0.7


def ball() -> Mesh:
    return sphere(0.4, sides=32).moved(z=0.4)


def barrel() -> Mesh:
    bulge = [(0.31, 0), (0.385, 0.23), (0.41, 0.46), (0.385, 0.69), (0.31, 0.92)]
    seam = curved(*((radius + 0.002, z) for radius, z in bulge), degrees=2.5, sides=1)
    hoops = [rod(radius, z, z + 0.06) for radius, z in [(0.35, 0.03), (0.41, 0.25), (0.41, 0.61), (0.35, 0.83)]]
    return join(curved(*bulge), rod(0.31, 0, 0.92), around(seam, 14).tinted(SHADED), join(*hoops).tinted(DARK))


def basket() -> Mesh:
    def woven_row(n: int) -> Mesh:
        strands = around(ring(0.41 + 0.028 * n, 0.04, degrees=20, sides=2, facets=4), 10)
        return strands.turned("z", 18 * n).moved(z=0.045 + 0.07 * n)

    bowl = stepped((0, 0), (0.39, 0), (0.54, 0.37), (0.52, 0.37), (0.38, 0.03), (0, 0.03)).tinted(SHADED)
    rim, handle = ring(0.54, 0.035).moved(z=0.38), arch(0.54, 0.035).scaled([1, 1.5, 1.35]).moved(z=0.38)
    return join(bowl, *map(woven_row, range(5)), rim, handle)


def book() -> Mesh:
    covers = box(0.72, 0.98, 0, 0.025), box(0.72, 0.98, 0.175, 0.2)
    spine = rod(0.099, -0.485, 0.485, sides=12).turned("x", 90).scaled([0.5, 1, 1]).moved(x=-0.36, z=0.1)
    pages = box(0.68, 0.93, 0.025, 0.175).tinted(PALE)
    title = [box(width, 0.06, 0.2, 0.201).moved(y=y).tinted(DARK) for width, y in [(0.46, 0.28), (0.32, 0.15)]]
    return join(*covers, spine, pages, *title, box(0.015, 0.98, 0.2, 0.201).moved(x=-0.29).tinted(SHADED))


def bottle() -> Mesh:
    body = curved((0.2, 0), (0.21, 0.06), (0.21, 0.64), (0.16, 0.78), (0.08, 0.9), (0.07, 1.12))
    return join(body, rod(0.2, 0, 0.01), rod(0.214, 0.25, 0.5).tinted(SHADED), rod(0.085, 1.1, 1.2).tinted(DARK))


def cage() -> Mesh:
    bars = around(rod(0.016, 0, 0.75, sides=5).moved(x=0.44), 12)
    dome = around(ring(0.44, 0.016, degrees=90, sides=5, facets=4).turned("x", 90), 12).scaled([1, 1, 0.8])
    hook = ring(0.07, 0.018, sides=10).turned("x", 90).moved(z=1.17)
    return join(rod(0.47, 0, 0.07), bars, ring(0.44, 0.022).moved(z=0.75), dome.moved(z=0.75), hook)


def canister() -> Mesh:
    lid = stepped((0, 0.64), (0.37, 0.64), (0.37, 0.73), (0.33, 0.75), (0, 0.8))
    knob = join(rod(0.04, 0.78, 0.86, sides=8), sphere(0.085).moved(z=0.9))
    return join(rod(0.33, 0, 0.64), rod(0.335, 0.58, 0.64).tinted(DARK), lid, knob.tinted(SHADED))


def car() -> Mesh:
    def side_view(outline: list[tuple[float, float]], width: float) -> Mesh:
        return slab(outline, -width / 2, width / 2).turned("x", 90)

    body = side_view([(-0.58, 0.09), (0.58, 0.09), (0.58, 0.24), (0.5, 0.3), (-0.2, 0.33), (-0.58, 0.31)], 0.5)
    windows = side_view([(-0.45, 0.3), (0.29, 0.3), (0.11, 0.5), (-0.32, 0.5)], 0.44).tinted(BLACK)
    roof = box(0.47, 0.46, 0.49, 0.52).moved(x=-0.105), box(0.05, 0.45, 0.3, 0.5).moved(x=-0.1)
    wheel = join(rod(0.14, -0.05, 0.05, sides=16).tinted(BLACK), rod(0.06, -0.055, 0.055, sides=8)).turned("x", 90)
    return join(body, windows, *roof, *(wheel.moved(x, y, 0.14) for x, y in product((-0.34, 0.34), (-0.23, 0.23))))


def cone() -> Mesh:
    return join(stepped((0, 0), (0.39, 0)), curved((0.39, 0), (0.195, 0.475), (0, 0.95)))


def crate() -> Mesh:
    slats = [box(0.9, 0.035, z, z + 0.1).moved(y=0.43) for z in (0.02, 0.19, 0.36)]
    post = box(0.08, 0.08, 0, 0.47).moved(0.42, 0.42).tinted(SHADED)
    return join(box(0.86, 0.86, 0, 0.04).tinted(SHADED), around(join(*slats, post), 4)).scaled([1.15, 1, 1])


def cube() -> Mesh:
    return box(0.66, 0.66, 0, 0.66)


def cup() -> Mesh:
    outside = curved((0.25, 0), (0.32, 0.1), (0.35, 0.68))
    inside = stepped((0.32, 0.68), (0.29, 0.1), (0, 0.06))
    handle = arch(0.2, 0.045).scaled([1, 1, 1.2]).turned("y", 90).moved(x=0.325, z=0.37)
    return join(rod(0.25, 0, 0.01), outside, stepped((0.35, 0.68), (0.32, 0.68)), inside, handle)


def cylinder() -> Mesh:
    return rod(0.33, 0, 0.82)


def flask() -> Mesh:
    body = curved((0.34, 0), (0.39, 0.06), (0.27, 0.36), (0.125, 0.68), (0.11, 0.8), (0.11, 1.0))
    marks = [
        curved((radius + 0.005, z), (radius - 0.006, z + 0.025), degrees=40, sides=4).turned("z", -110).tinted(DARK)
        for radius, z in [(0.345, 0.2), (0.295, 0.31), (0.238, 0.43)]
    ]
    return join(rod(0.34, 0, 0.01), body, ring(0.12, 0.025).moved(z=1.0), *marks)


def glass() -> Mesh:
    foot_and_stem = curved((0.24, 0), (0.22, 0.025), (0.05, 0.06), (0.03, 0.2), (0.04, 0.5))
    bowl = curved((0, 0.48), (0.17, 0.55), (0.27, 0.74), (0.23, 1.06))
    return join(rod(0.24, 0, 0.005), foot_and_stem, bowl, ring(0.23, 0.01).moved(z=1.06))


def knife() -> Mesh:
    edge = [(-0.2, -0.17), (0.25, -0.16), (0.5, -0.09), (0.66, 0), (0.75, 0.1), (-0.2, 0.11)]
    handle = box(0.52, 0.13, 0, 0.09).moved(x=-0.46, y=0.045).tinted(DARK)
    rivets = [rod(0.022, 0.09, 0.092, sides=8).moved(x, 0.045).tinted(PALE) for x in (-0.6, -0.46, -0.32)]
    return join(slab(edge, 0, 0.03), handle, *rivets)


def pan() -> Mesh:
    dish = stepped((0, 0), (0.38, 0), (0.47, 0.17), (0.445, 0.17), (0.365, 0.03), (0, 0.03))
    handle = box(0.55, 0.1, -0.025, 0.025).moved(x=0.275).turned("y", -12).moved(x=0.45, z=0.135)
    return join(dish, handle.tinted(DARK))


def torus() -> Mesh:
    return ring(0.34, 0.14, sides=32, facets=14).moved(z=0.14)


def toy() -> Mesh:
    """A sitting teddy bear."""
    right_side = join(
        sphere(0.085, sides=10).scaled([1, 0.6, 1]).moved(0.17, 0, 0.89),
        sphere(0.085, sides=10).scaled([2.1, 1, 1]).turned("y", 30).moved(0.28, -0.06, 0.42),
        sphere(0.11, sides=10).scaled([1, 1.9, 1]).turned("z", 30).moved(0.2, -0.2, 0.11),
        sphere(0.03, sides=6).moved(0.085, -0.17, 0.79).tinted(BLACK),
    )
    body, head = sphere(0.25).scaled([1, 0.9, 1.15]).moved(z=0.29), sphere(0.21).moved(z=0.71)
    muzzle, nose = sphere(0.09, sides=10).moved(0, -0.17, 0.68), sphere(0.035, sides=6).moved(0, -0.25, 0.71)
    return join(body, head, muzzle.tinted(0.3), nose.tinted(BLACK), right_side, right_side.mirrored())
