import express from 'express';
import { TimeoutError } from 'stanchion';
import { isWords } from './words.mjs';

const app = express();
app.get('/check', (request, response) => response.json({ valid: isWords(request.query.text) }));

app.use((error, request, response, next) => {
  if (!(error instanceof TimeoutError) || response.headersSent) return next(error);
  response.status(503).json({ error: 'That took too long.' });
});

const server = app.listen(process.env.PORT ?? 3000, '127.0.0.1', () => console.log(`port ${server.address().port}`));
