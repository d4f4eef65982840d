import Fastify from 'fastify';
import { TimeoutError } from 'stanchion';
import { isWords } from './words.mjs';

const app = Fastify();

app.setErrorHandler((error, request, reply) => {
  if (!(error instanceof TimeoutError)) throw error;
  reply.code(503).send({ error: 'That took too long.' });
});

app.get('/check', async (request) => ({ valid: isWords(request.query.text) }));

await app.listen({ port: Number(process.env.PORT ?? 3000), host: '127.0.0.1' });
console.log(`port ${app.server.address().port}`);
