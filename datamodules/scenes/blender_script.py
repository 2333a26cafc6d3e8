"""Runs in Blender's Python, where there is only bpy and NumPy. `blender.py` starts it with a scratch folder.

For each line on standard input, it renders that folder's scene.npz into rendering.npz.
"""

import sys
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

SAMPLES = 10
TABLE_REACH = 20
Arrays = dict[str, NDArray[Any]]


def render(job: Arrays, scratch: Path) -> None:
    bpy.data.batch_remove(
        [block for kind in ("objects", "meshes", "cameras", "lights", "worlds") for block in getattr(bpy.data, kind)]
        + [*bpy.data.materials, *bpy.data.images]
    )
    add_camera(job)
    add_lights(job)
    add_surfaces(job)
    light = shoot(scratch, SAMPLES, filter_pixels=1.2)
    # Depth and ids must not blend across edges, so they come from one sample at each pixel's centre.
    bpy.context.view_layer.material_override = measuring_material()
    measured = shoot(scratch, samples=1, filter_pixels=0.01)
    np.savez(scratch / "rendering.npz", light=light, depth=measured[..., 0], ids=measured[..., 1])


def add(data: Any) -> Any:
    placed = bpy.data.objects.new(data.name, data)
    bpy.context.scene.collection.objects.link(placed)
    return placed


def add_camera(job: Arrays) -> None:
    scene, lens = bpy.context.scene, bpy.data.cameras.new("camera")
    scene.render.resolution_x, scene.render.resolution_y = job["resolution"].tolist()
    lens.lens, lens.clip_start = lens.sensor_width * float(job["focal_pixels"]) / scene.render.resolution_x, 0.01
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = job["axes"].T * [1, -1, -1], job["position"]  # Blender looks along -z, with y up
    scene.camera = add(lens)
    scene.camera.matrix_world = pose.T.tolist()


def add_lights(job: Arrays) -> None:
    sun = add(bpy.data.lights.new("sun", "SUN"))
    sun.data.energy, sun.data.angle = np.pi * float(job["sun"]), np.radians(8)
    x, y, z = job["toward_sun"]
    sun.rotation_euler = 0, np.arccos(z), np.arctan2(y, x)

    world = bpy.context.scene.world = bpy.data.worlds.new("studio")
    world.cycles.sampling_method = "NONE"
    nodes, link = world.node_tree.nodes, world.node_tree.links.new
    panorama = nodes.new("ShaderNodeTexEnvironment")
    panorama.image = bpy.data.images.new("panorama", *job["panorama"].shape[::-1], float_buffer=True)
    panorama.image.pixels = opaque(job["panorama"].reshape(-1, 1).repeat(3, axis=1))
    # Only reflections see the panorama. An even sky lights everything else with less grain.
    sky = nodes.new("ShaderNodeMix")
    link(nodes.new("ShaderNodeLightPath").outputs["Is Glossy Ray"], sky.inputs["Factor"])
    sky.inputs["A"].default_value = float(job["sky"])
    link(panorama.outputs["Color"], sky.inputs["B"])
    link(sky.outputs["Result"], nodes["Background"].inputs["Color"])


def add_surfaces(job: Arrays) -> None:
    things = add_mesh(job["vertices"], job["triangles"], job["colors"], job["ids"]).data
    things.materials.append(metal_material())
    things.polygons.foreach_set("material_index", job["metallic"].astype(np.int32))
    things.attributes.new("bow", "FLOAT_VECTOR", "POINT").data.foreach_set("vector", job["bow"].ravel())
    corners = TABLE_REACH * np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
    table = add_mesh(corners, np.array([[0, 1, 2, 3]]), job["table_color"][None], ids=np.zeros(1))
    table.visible_glossy = False  # an upright wall of metal that mirrors a bare table looks matte


def add_mesh(vertices: NDArray[Any], faces: NDArray[Any], colors: NDArray[Any], ids: NDArray[Any]) -> Any:
    mesh = bpy.data.meshes.new("surfaces")
    mesh.from_pydata(vertices.tolist(), [], faces.tolist(), shade_flat=False)
    mesh.attributes.new("paint", "FLOAT_COLOR", "FACE").data.foreach_set("color", opaque(colors))
    mesh.attributes.new("owner", "FLOAT", "FACE").data.foreach_set("value", ids.astype(np.float32))
    mesh.materials.append(paint_material(metallic=0, roughness=0.9, specular=0))
    return add(mesh)


def paint_material(metallic: float, roughness: float, specular: float) -> Any:
    material = bpy.data.materials.new("paint")
    inputs = material.node_tree.nodes["Principled BSDF"].inputs
    material.node_tree.links.new(attribute(material, "paint").outputs["Color"], inputs["Base Color"])
    for name, value in {"Metallic": metallic, "Roughness": roughness, "Specular IOR Level": specular}.items():
        inputs[name].default_value = value
    return material


def metal_material() -> Any:
    material = paint_material(metallic=0.7, roughness=0.15, specular=0.5)
    nodes, link = material.node_tree.nodes, material.node_tree.links.new
    bowed = nodes.new("ShaderNodeVectorMath")
    link(nodes.new("ShaderNodeNewGeometry").outputs["Normal"], bowed.inputs[0])
    link(attribute(material, "bow").outputs["Vector"], bowed.inputs[1])
    link(bowed.outputs["Vector"], nodes["Principled BSDF"].inputs["Normal"])
    return material


def measuring_material() -> Any:
    """Glows with depth in its red channel and the object's id in its green."""
    material = bpy.data.materials.new("measure")
    material.cycles.emission_sampling = "NONE"
    nodes, link = material.node_tree.nodes, material.node_tree.links.new
    channels = nodes.new("ShaderNodeCombineXYZ")
    link(nodes.new("ShaderNodeCameraData").outputs["View Z Depth"], channels.inputs[0])
    link(attribute(material, "owner").outputs["Fac"], channels.inputs[1])
    link(channels.outputs[0], nodes["Material Output"].inputs["Surface"])
    return material


def attribute(material: Any, name: str) -> Any:
    node = material.node_tree.nodes.new("ShaderNodeAttribute")
    node.attribute_name = name
    return node


def opaque(colors: NDArray[Any]) -> NDArray[np.float32]:
    return np.column_stack([colors, np.ones(len(colors))]).astype(np.float32).ravel()


def shoot(scratch: Path, samples: int, filter_pixels: float) -> NDArray[np.float32]:
    """Render, and return linear RGB with the top row first."""
    scene = bpy.context.scene
    scene.render.engine, scene.render.image_settings.file_format = "CYCLES", "OPEN_EXR"
    scene.render.image_settings.color_depth, scene.render.filepath = "32", str(scratch / "shot.exr")
    scene.cycles.samples, scene.cycles.filter_width = samples, filter_pixels
    scene.cycles.use_denoising = scene.cycles.caustics_reflective = False
    scene.cycles.max_bounces = 4
    bpy.ops.render.render(write_still=True)
    image = bpy.data.images.load(scene.render.filepath)
    return np.array(image.pixels[:], dtype=np.float32).reshape(*image.size[:][::-1], 4)[::-1, :, :3]


def main(scratch: Path) -> None:
    while True:
        print("\nwordground: ready", flush=True)
        if not sys.stdin.readline():
            return
        with np.load(scratch / "scene.npz") as job:
            render(dict(job), scratch)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
