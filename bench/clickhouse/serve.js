// Serves ClickHouse on standard input and output. A request is a line with a statement as a JSON
// string, and a reply a line of JSON. The arguments are the data folder, and then ClickHouse's own.
import { createInterface } from "node:readline";
import { Session } from "chdb";

/**
 * @param {Session} session
 * @param {string} sql
 * @returns {{Output: string, Took: number} | {Failure: string}} Took is in nanoseconds, and leaves out the pipe.
 */
function run(session, sql) {
  const began = process.hrtime.bigint();
  try {
    return { Output: session.query(sql, "JSONCompact"), Took: Number(process.hrtime.bigint() - began) };
  } catch (error) {
    return { Failure: String(error) };
  }
}

const [path, ...connectionArgs] = process.argv.slice(2);
const session = new Session(path, { connectionArgs });
for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(run(session, JSON.parse(line))));
}
session.close();
