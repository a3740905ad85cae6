// Sphinx's search calls this to cut a query. Chinese is cut into pairs of characters, as conf.py cuts the pages.
function splitQuery(query) {
  const runs = query.match(/\p{Script=Han}+|(?:(?!\p{Script=Han})[\p{L}\p{N}_])+/gu) ?? [];
  return runs.flatMap((run) => {
    const characters = [...run];
    if (!/\p{Script=Han}/u.test(run) || characters.length < 2) return [run];
    return characters.slice(1).map((character, at) => characters[at] + character);
  });
}
