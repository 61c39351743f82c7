/* Setting up the heap of a short process that fills and frees large arrays.
 *
 * By default glibc maps each array afresh and unmaps it again, at a page fault for every 4 KB.
 * Instead, memory first comes from one stretch of huge pages, which is never given back. What
 * does not fit there is mapped as before, so little more than the stretch ever lies idle.
 */
#ifndef SVMSTRUCT_HEAP_H
#define SVMSTRUCT_HEAP_H

#include <Python.h>

#if defined(__GLIBC__) && defined(__linux__)
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_UNMAPPED = 4 << 20, USUAL_MAPPINGS = 1 << 16, OBJECT_BYTES = 16 << 20 };

/* Python maps the arenas of its objects itself. The first ones come from the stretch too. */
static PyObjectArenaAllocator usual;
static char *arenas;
static size_t n_arena_bytes;

static void *new_arena(void *context, size_t size) {
    if (size > OBJECT_BYTES - n_arena_bytes) return usual.alloc(context, size);
    n_arena_bytes += size;
    return arenas + n_arena_bytes - size;
}

static void free_arena(void *context, void *arena, size_t size) {
    if ((uintptr_t)arena - (uintptr_t)arenas >= OBJECT_BYTES) usual.free(context, arena, size);
}

static inline void reserve_heap(int size) {
    const uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    if (arenas) return;
    mallopt(M_TRIM_THRESHOLD, size + OBJECT_BYTES + MOST_UNMAPPED);
    mallopt(M_MMAP_THRESHOLD, MOST_UNMAPPED);
    mallopt(M_MMAP_MAX, 0);
    char *volatile stretch = malloc(size + OBJECT_BYTES);
    mallopt(M_MMAP_MAX, USUAL_MAPPINGS);
    if (!stretch) return;
    madvise((void *)((uintptr_t)stretch / page * page), size + OBJECT_BYTES, MADV_HUGEPAGE);
    free(stretch);

    if (!(arenas = malloc(OBJECT_BYTES))) return;
    PyObject_GetArenaAllocator(&usual);
    PyObject_SetArenaAllocator(&(PyObjectArenaAllocator){usual.ctx, new_arena, free_arena});
}
#else
static inline void reserve_heap(int size) { (void)size; }
#endif

#endif
