// A greeting behind ten async middleware that do nothing.
const Koa = require('koa');

const app = new Koa();
for (let count = 0; count < 10; count++) {
  app.use(async (context, next) => {
    await next();
  });
}
app.use((context) => {
  context.body = 'Hello World';
});
const server = app.listen(0, '127.0.0.1', () => console.log(`port ${server.address().port}`));
