// Numeric ids come out differently in another folder, which would make the bundle look stale.
module.exports = { optimization: { moduleIds: 'named', chunkIds: 'named' } };
