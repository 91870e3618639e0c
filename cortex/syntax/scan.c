// One call parses a file and collects every match. Through the Go binding, each match and each of the parser's
// allocations would cross between Go and C.
#include "scan.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct { uint32_t row, column; } TSPoint;
typedef struct { uint32_t context[4]; const void *id, *tree; } TSNode;
typedef struct { TSNode node; uint32_t index; } TSQueryCapture;
typedef struct { uint32_t id; uint16_t pattern_index, capture_count; const TSQueryCapture *captures; } TSQueryMatch;
typedef struct { void *payload; const char *(*read)(void *, uint32_t, TSPoint, uint32_t *); int encoding; void *decode; } TSInput;
typedef struct { void *payload; } Progress; // how both TSParseState and TSQueryCursorState begin
typedef struct { void *payload; bool (*stop)(Progress *); } Options;

void ts_set_allocator(void *(*)(size_t), void *(*)(size_t, size_t), void *(*)(void *, size_t), void (*)(void *));
void *ts_parser_new(void);
void ts_parser_delete(void *);
bool ts_parser_set_language(void *, const void *);
void *ts_parser_parse_with_options(void *, const void *old_tree, TSInput, Options);
TSNode ts_tree_root_node(const void *);
uint32_t ts_node_start_byte(TSNode);
uint32_t ts_node_end_byte(TSNode);
void *ts_query_cursor_new(void);
void ts_query_cursor_exec_with_options(void *, const TSQuery *, TSNode, const Options *);
bool ts_query_cursor_next_match(void *, TSQueryMatch *);

// An Arena holds all that tree-sitter allocates during a scan, so the tree is dropped without being walked.
// Each block follows a word that holds its size class. Small classes are steps of 16 bytes, and the rest double.
enum { SMALL_CLASSES = 32, CLASSES = 64, CHUNK = 1 << 16 };
typedef struct {
  void *chunks, *unused[CLASSES];
  char *next;
  size_t left;
} Arena;

static _Thread_local Arena *arena;

static size_t class_size(size_t class) { return class < SMALL_CLASSES ? 16 * class : (size_t)512 << (class - SMALL_CLASSES); }

static void *checked(void *block) {
  if (!block) abort(); // as tree-sitter's own allocator does
  return block;
}

static void *allocate(size_t size) {
  Arena *a = arena;
  if (!a) return checked(malloc(size + !size));
  size_t class = (size + 8 + 15) / 16;
  if (class >= SMALL_CLASSES)
    for (class = SMALL_CLASSES; class_size(class) < size + 8;) class++;
  void **block = a->unused[class];
  if (block) {
    a->unused[class] = *block;
    return block;
  }
  size = class_size(class);
  if (size > a->left) {
    a->left = size > CHUNK ? size : CHUNK;
    void **chunk = checked(malloc(8 + a->left));
    *chunk = a->chunks;
    a->chunks = chunk;
    a->next = (char *)chunk + 8;
  }
  uint64_t *header = (uint64_t *)a->next;
  *header = class;
  a->next += size;
  a->left -= size;
  return header + 1;
}

static void release(void *block) {
  if (!arena) {
    free(block);
  } else if (block) {
    void **list = &arena->unused[((uint64_t *)block)[-1]];
    *(void **)block = *list;
    *list = block;
  }
}

static void *allocate_zeroed(size_t count, size_t size) { return memset(allocate(count * size), 0, count * size); }

static void *reallocate(void *block, size_t size) {
  if (!arena) return checked(realloc(block, size + !size));
  if (!block) return allocate(size);
  size_t held = class_size(((uint64_t *)block)[-1]) - 8;
  if (size <= held) return block;
  void *larger = memcpy(allocate(size), block, held);
  release(block);
  return larger;
}

void sakur4_use_arena(void) { ts_set_allocator(allocate, allocate_zeroed, reallocate, release); }

typedef struct {
  const char *text;
  uint32_t size, checks;
  double deadline;
  bool late;
} Job;

static double thread_time(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

static bool is_late(Progress *progress) {
  Job *job = progress->payload;
  if (++job->checks % 16 == 0 && thread_time() > job->deadline) job->late = true; // the clock is a system call
  return job->late;
}

static const char *read_text(void *payload, uint32_t offset, TSPoint at, uint32_t *size) {
  (void)at;
  Job *job = payload;
  *size = offset < job->size ? job->size - offset : 0;
  return *size ? job->text + offset : "";
}

static void collect(Scan *scan, const TSQuery *query, TSNode root, const Options *options) {
  void *cursor = ts_query_cursor_new();
  ts_query_cursor_exec_with_options(cursor, query, root, options);
  size_t room = 0;
  for (TSQueryMatch match; ts_query_cursor_next_match(cursor, &match);) {
    if (scan->count + match.capture_count > room) {
      room = 2 * room + 1024;
      scan->captures = checked(realloc(scan->captures, room * sizeof(Capture)));
    }
    for (int i = 0; i < match.capture_count; i++) {
      const TSQueryCapture *c = &match.captures[i];
      scan->captures[scan->count++] =
          (Capture){ts_node_start_byte(c->node), ts_node_end_byte(c->node), match.pattern_index, c->index, match.capture_count};
    }
  }
}

Scan sakur4_scan(const void *language, const TSQuery *query, const char *text, uint32_t size, double seconds) {
  Arena own = {0};
  arena = &own;
  Job job = {.text = text, .size = size, .deadline = thread_time() + seconds};
  Options options = {&job, is_late};
  Scan scan = {0};

  void *parser = ts_parser_new();
  ts_parser_set_language(parser, language);
  void *tree = ts_parser_parse_with_options(parser, NULL, (TSInput){.payload = &job, .read = read_text}, options);
  ts_parser_delete(parser); // a grammar's own scanner allocates outside the arena
  if (tree) collect(&scan, query, ts_tree_root_node(tree), &options);
  scan.complete = tree && !job.late;

  arena = NULL;
  for (void **chunk = own.chunks, **next; chunk; chunk = next) {
    next = *chunk;
    free(chunk);
  }
  return scan;
}
