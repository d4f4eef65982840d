// A unit is one frame without a renderer: move 200 meshes, update their matrices, take their bounds and cast a ray.
import assert from 'node:assert';
import { Box3, Group, Mesh, Raycaster, Scene, SphereGeometry, Vector3 } from 'three';
import { repeat, serveWork } from './worker.cjs';

const scene = new Scene();
const geometry = new SphereGeometry(1, 16, 12);
const meshes = [];
for (let row = 0; row < 10; row++) {
  const group = new Group().translateY(3 * row);
  for (let column = 0; column < 20; column++) meshes.push(new Mesh(geometry).translateX(3 * column));
  scene.add(group.add(...meshes.slice(-20)));
}
const ray = new Raycaster(new Vector3(0.1, -10, 0.1), new Vector3(0, 1, 0));
const bounds = new Box3();

function frame() {
  for (const mesh of meshes) mesh.rotateY(0.01);
  scene.updateMatrixWorld();
  assert(bounds.setFromObject(scene).max.x > 57);
  assert(ray.intersectObject(scene).length >= 10);
}
serveWork(repeat(frame));
