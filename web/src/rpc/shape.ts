// Structural checks for messages from an untrusted peer. Each also narrows the type.

export type Shape<T> = (value: unknown) => value is T;
export type Shaped<S> = S extends Shape<infer T> ? T : never;

type Fields = Record<string, Shape<unknown>>;
type OptionalKeys<F extends Fields> = { [K in keyof F]: undefined extends Shaped<F[K]> ? K : never }[keyof F];
type ObjectOf<F extends Fields> = { [K in Exclude<keyof F, OptionalKeys<F>>]: Shaped<F[K]> } & {
  [K in OptionalKeys<F>]?: Shaped<F[K]>;
};

export const anything = (_value: unknown): _value is unknown => true;
export const finite = (value: unknown): value is number => Number.isFinite(value);
export const nonNegative = (value: unknown): value is number => finite(value) && value >= 0;
export const integer = (value: unknown): value is number => Number.isSafeInteger(value);
export const string = (value: unknown): value is string => typeof value === "string";

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const stringOfLength =
  (min: number, max: number): Shape<string> =>
  (value): value is string =>
    string(value) && value.length >= min && value.length <= max;

export const oneOf =
  <const T>(...choices: T[]): Shape<T> =>
  (value): value is T =>
    choices.includes(value as T);

export const optional =
  <T>(shape: Shape<T>): Shape<T | undefined> =>
  (value): value is T | undefined =>
    value === undefined || shape(value);

export const nullable =
  <T>(shape: Shape<T>): Shape<T | null> =>
  (value): value is T | null =>
    value === null || shape(value);

export const arrayOf =
  <T>(item: Shape<T>, maxLength: number): Shape<T[]> =>
  (value): value is T[] =>
    // Unlike every, findIndex visits the holes of a sparse array.
    Array.isArray(value) && value.length <= maxLength && value.findIndex((each) => !item(each)) < 0;

export const recordOf =
  <T>(item: Shape<T>): Shape<Record<string, T>> =>
  (value): value is Record<string, T> =>
    isObject(value) && Object.values(value).every(item);

/** Fields that are not listed are ignored. */
export function object<F extends Fields>(fields: F): Shape<ObjectOf<F>> {
  const checks = Object.entries(fields);
  return (value): value is ObjectOf<F> => isObject(value) && checks.every(([name, shape]) => shape(value[name]));
}
