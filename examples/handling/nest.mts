import { type ArgumentsHost, Catch, Controller, type ExceptionFilter, Get, Module, Query } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { TimeoutError } from 'stanchion';
import { isWords } from './words.mjs';

@Catch(TimeoutError)
class TimeoutFilter implements ExceptionFilter {
  catch(_error: TimeoutError, host: ArgumentsHost): void {
    host.switchToHttp().getResponse().status(503).json({ error: 'That took too long.' });
  }
}

@Controller()
class CheckController {
  @Get('check')
  check(@Query('text') text: string): { valid: boolean } {
    return { valid: isWords(text) };
  }
}

@Module({ controllers: [CheckController] })
class AppModule {}

const app = await NestFactory.create(AppModule, { logger: ['error'] });
app.useGlobalFilters(new TimeoutFilter());
const server = await app.listen(process.env.PORT ?? 3000, '127.0.0.1');
console.log(`port ${server.address().port}`);
