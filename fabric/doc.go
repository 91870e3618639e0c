// Package fabric is the Memory Fabric: the store of everything that was said, and the one search over it.
//
// Messages are episodes in a tree. A request is a path in that tree, and an edit or a retry is a branch.
// Episodes never change, and each text is stored once, verbatim. Plans, marks and receipts are opaque here.
//
// A [Store] is safe for concurrent use, and several processes may open one file. It keeps no state in
// memory, so each of them sees the others' writes at once. Reads never wait for a writer; a write waits for
// the lock until its context ends, and five seconds at most.
//
// [Store.Search] sees an episode as soon as it is recorded. Indexing runs in the background, and a search
// reads the few episodes that the index has not reached. Only vectors lag.
package fabric
