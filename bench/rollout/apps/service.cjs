// Takes an image, has a queue's worker make a thumbnail of it, and keeps the result in PostgreSQL.
const fs = require('node:fs');
const { Queue, Worker } = require('bullmq');
const sharp = require('sharp');
const express = require('express');
const { Pool } = require('pg');

const { PORT, POSTGRES_PORT, REDIS_PORT } = process.env;
const connection = { host: '127.0.0.1', port: Number(REDIS_PORT) };
const pool = new Pool({ host: '127.0.0.1', port: Number(POSTGRES_PORT), user: 'postgres' });
const queue = new Queue('thumbnails', { connection });
for (const folder of ['uploads', 'thumbnails']) fs.mkdirSync(folder, { recursive: true });

async function makeThumbnail({ data: { name } }) {
  const { width } = await sharp(`uploads/${name}`).resize(8).png().toFile(`thumbnails/${name}.png`);
  await pool.query('insert into images values ($1, $2)', [name, width]);
}

const app = express();
app.use('/thumbnails', express.static('thumbnails'));
app.get('/images', async (request, response) => response.json((await pool.query('select * from images')).rows));
app.put('/images/:name', express.raw({ type: 'image/*' }), async ({ params: { name }, body }, response) => {
  if (!/^\w+$/.test(name)) return response.sendStatus(400);
  await fs.promises.writeFile(`uploads/${name}`, body);
  await queue.add('thumbnail', { name });
  response.sendStatus(202);
});

pool.query('create table if not exists images (name text, width integer)').then(() => {
  new Worker('thumbnails', makeThumbnail, { connection }).on('failed', (job, error) => console.error(error));
  app.listen(Number(PORT), '127.0.0.1');
});
