// How each API spells a test, a throw and an early return.
import { infoParameter } from '../flow/analysis.js';
import type { Dialect, Unit } from '../project/program.js';
import type { Routine } from '../syntax/tree.js';
import { LeftAlone } from './placement.js';

export class Speech {
  readonly dialect: Dialect;
  /** The isolate or the napi_env. */
  readonly env: string;
  /** What follows `return`, with its leading space. */
  readonly returned: string;

  constructor(unit: Unit, routine: Routine) {
    const { name, type } = infoParameter(routine)!;
    const isV8 = /(Function|Property)CallbackInfo|Arguments|NAN_/.test(type);
    this.dialect = type.includes('napi_')
      ? 'Node-API'
      : !isV8
        ? 'node-addon-api'
        : unit.dialect === 'NAN'
          ? 'NAN'
          : 'V8';
    const env = routine.parameters.find((parameter) => parameter.type === 'napi_env')?.name;
    this.env = this.dialect === 'Node-API' ? (env ?? 'env') : `${name}.${isV8 ? 'GetIsolate' : 'Env'}()`;

    const { returns } = routine;
    if (/^void$|NAN_METHOD_RETURN_TYPE$/.test(returns) || returns === '' || (returns === 'auto' && isV8))
      this.returned = '';
    else if (returns === 'napi_value') this.returned = unit.source.path.endsWith('.c') ? ' NULL' : ' nullptr';
    else if (
      this.dialect === 'node-addon-api' &&
      /^(Napi::\w+|Value|Object|String|Number|Boolean|Array)(<.*>)?$/.test(returns)
    )
      this.returned = ' {}';
    else
      throw new LeftAlone(
        `it returns ${returns === 'auto' ? 'a deduced type' : returns}, and no value of that is known to mean failure`,
      );
  }

  get isV8(): boolean {
    return this.dialect === 'V8' || this.dialect === 'NAN';
  }

  get leave(): string {
    return `return${this.returned};`;
  }

  /** Statements that throw an error and return. A leading tab stands for one level of indentation. */
  refuse(message: string, error: 'TypeError' | 'RangeError' = 'TypeError'): string[] {
    const text = JSON.stringify(message);
    switch (this.dialect) {
      case 'NAN':
        return [`return Nan::Throw${error}(${text});`];
      case 'Node-API':
        return [
          `napi_throw_${error === 'TypeError' ? 'type' : 'range'}_error(${this.env}, NULL, ${text});`,
          this.leave,
        ];
      case 'node-addon-api':
        return [
          `NAPI_THROW${this.returned ? '' : '_VOID'}(Napi::${error}::New(${this.env}, ${text})${this.returned && `,${this.returned}`});`,
        ];
      case 'V8':
        return [
          `${this.env}->ThrowException(v8::Exception::${error}(v8::String::NewFromUtf8(`,
          `\t\t${this.env}, ${text}, v8::NewStringType::kNormal).ToLocalChecked()));`,
          this.leave,
        ];
    }
  }

  typeTest(subject: string, type: string): string {
    if (type === 'Buffer' && this.isV8) return `node::Buffer::HasInstance(${subject})`;
    // V8 reads any number through these casts, so a stricter test would refuse calls that work today.
    const isTypedArray = !this.isV8 && /^(TypedArrayOf|\w+\dArray)$/.test(type);
    // node-addon-api has classes with no test of their own.
    if (!this.isV8 && type === 'Name') return `(${subject}.IsString() || ${subject}.IsSymbol())`;
    if (!this.isV8 && type === 'Error') return `${subject}.IsObject()`;
    const tested = /^(Integer|Int32|Uint32)$/.test(type) ? 'Number' : isTypedArray ? 'TypedArray' : type;
    return `${subject}${this.isV8 ? '->' : '.'}Is${tested}()`;
  }
}
