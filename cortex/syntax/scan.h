// The few declarations of tree-sitter's api.h that the scanner needs. Its Go module links the library in, but cgo
// cannot include a header from another module. A test compares what the two find.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct TSQuery TSQuery;
typedef struct {
  int type;
  uint32_t value_id;
} TSQueryPredicateStep;

TSQuery *ts_query_new(const void *language, const char *source, uint32_t size, uint32_t *error_offset, int *error_type);
uint32_t ts_query_pattern_count(const TSQuery *);
uint32_t ts_query_capture_count(const TSQuery *);
const char *ts_query_capture_name_for_id(const TSQuery *, uint32_t id, uint32_t *size);
const char *ts_query_string_value_for_id(const TSQuery *, uint32_t id, uint32_t *size);
const TSQueryPredicateStep *ts_query_predicates_for_pattern(const TSQuery *, uint32_t pattern, uint32_t *count);

// A Capture is one node of a match. The captures of a match are adjacent, and the first holds their count.
typedef struct {
  uint32_t start, end;
  uint16_t pattern;
  uint8_t id, count;
} Capture;

typedef struct {
  Capture *captures; // for the caller to free
  size_t count;
  bool complete;
} Scan;

// sakur4_use_arena replaces tree-sitter's allocator. Call it before anything else.
void sakur4_use_arena(void);

// sakur4_scan parses text and runs a query over it, within so many seconds of this thread's time.
Scan sakur4_scan(const void *language, const TSQuery *query, const char *text, uint32_t size, double seconds);
