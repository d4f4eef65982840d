const { Policy } = require('stanchion');

module.exports = new Policy()
  .before('Raycaster.intersectObject')
  .if((_ray, [scene]) => scene.children.length > 1000)
  .deny('the scene is too large to search')
  .build();
