// An Express site in front of a Fastify API. Nothing here knows about Stanchion.
import path from 'node:path';
import fastifyStatic from '@fastify/static';
import axios from 'axios';
import bcrypt from 'bcrypt';
import express from 'express';
import fastify from 'fastify';
import { nanoid } from 'nanoid';
import pino from 'pino';

const here = import.meta.dirname;
const log = pino({
  transport: { target: 'pino/file', options: { destination: path.join(here, 'logs/app.log'), mkdir: true } },
});

const api = fastify({ loggerInstance: log });
const quote = { type: 'object', properties: { id: { type: 'string' }, text: { type: 'string' } } };
api.get('/quote', { schema: { response: { 200: quote } } }, () => ({ id: nanoid(), text: 'Least privilege.' }));
api.register(fastifyStatic, { root: path.join(here, 'public'), prefix: '/files/' });
const apiUrl = await api.listen({ host: '127.0.0.1', port: Number(process.env.API_PORT ?? 3001) });

const passwordHash = await bcrypt.hash('example', 4);
const site = express();
site.set('views', path.join(here, 'views')).set('view engine', 'ejs');
site.use(express.static(path.join(here, 'public')));
site.get('/', async (_request, response) => {
  const { data } = await axios.get(`${apiUrl}/quote`);
  response.render('home', data);
});
site.post('/login', express.json(), async (request, response) => {
  const ok = await bcrypt.compare(String(request.body?.password), passwordHash);
  log.info({ ok }, 'login');
  response.status(ok ? 200 : 401).json({ ok });
});

// These two routes are flawed on purpose, for docs/tutorial.md. Do not copy them.
site.get('/check', (request, response) => {
  // This regexp backtracks exponentially on a long name that ends in a bad character.
  response.json({ valid: /^(\w+\.?)+$/.test(request.query.name) });
});
site.get('/download', (request, response) => {
  // A name that starts with ../ leads out of the public folder.
  response.sendFile(path.join('public', String(request.query.name)), { root: here });
});

const server = site.listen(Number(process.env.PORT ?? 3000), '127.0.0.1', (error) => {
  if (error) throw error;
  console.log(`Site on port ${server.address().port}, API at ${apiUrl}`);
});
