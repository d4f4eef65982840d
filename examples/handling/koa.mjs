import Koa from 'koa';
import { TimeoutError } from 'stanchion';
import { isWords } from './words.mjs';

const app = new Koa();

app.use(async (context, next) => {
  try {
    await next();
  } catch (error) {
    if (!(error instanceof TimeoutError)) throw error;
    context.status = 503;
    context.body = { error: 'That took too long.' };
  }
});

app.use((context) => {
  if (context.path === '/check') context.body = { valid: isWords(context.query.text) };
});

const server = app.listen(process.env.PORT ?? 3000, '127.0.0.1', () => console.log(`port ${server.address().port}`));
