import { TimeoutError } from 'stanchion';
import { WebSocketServer } from 'ws';
import { isWords } from './words.mjs';

const server = new WebSocketServer({ port: Number(process.env.PORT ?? 3000), host: '127.0.0.1' });

server.on('connection', (socket) => {
  socket.on('error', console.error);
  socket.on('message', (data) => {
    try {
      socket.send(JSON.stringify({ valid: isWords(String(data)) }));
    } catch (error) {
      if (!(error instanceof TimeoutError)) throw error;
      socket.close(1008, 'That took too long.');
    }
  });
});

server.on('listening', () => console.log(`port ${server.address().port}`));
