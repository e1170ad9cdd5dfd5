// SPDX-License-Identifier: MIT
// A ring buffer of bytes.
#define RING_SIZE 256

#include <stddef.h>

/* Wraps an index. */
#define WRAP(i) \
	((i) % RING_SIZE)

/* The buffer itself. */
struct ring {
	unsigned char data[RING_SIZE];
	size_t head, tail;
};

typedef struct {
	int code;
} ring_error;

typedef struct node {
	struct node *next;
} node_t, *node_ptr;

typedef void (*ring_callback)(struct ring *);

enum mode {
	BLOCK, /* wait for room */
	DROP = 2
};

struct stats { int drops; } totals;
static int *last, count = 0;
static void (*on_full)(void);
static const char *names[] = {
	"block", "drop",
};

static size_t used(const struct ring *r);

/**
 * Returns the next byte.
 */
__attribute__((nonnull))
unsigned char *
ring_peek(struct ring *r)
{
	return &r->data[r->tail];
}

#ifdef DEBUG
static void dump(void) { puts("ring"); }
#else
static void dump(void) {}
#endif

static size_t used(const struct ring *r)
{
	return WRAP(r->head - r->tail);
}
