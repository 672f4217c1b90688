// <search.h>'s binary trees and hash tables, which LLVM's GPU libc lacks. The tree is an AA tree.
#include <errno.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

struct node {
  const void *key; // POSIX requires this to be the first member.
  struct node *left, *right;
  unsigned level;
};

static unsigned get_level(const struct node *node) { return node ? node->level : 0; }

static void skew_subtree(struct node **link) {
  struct node *node = *link, *left = node ? node->left : nullptr;
  if (!left || left->level != node->level) return;
  node->left = left->right;
  left->right = node;
  *link = left;
}

static void split_subtree(struct node **link) {
  struct node *node = *link, *right = node ? node->right : nullptr;
  if (!right || get_level(right->right) != node->level) return;
  node->right = right->left;
  right->left = node;
  right->level++;
  *link = right;
}

// The links from the root to a key's position. 96 bounds the depth of an AA tree with 2^48 nodes.
struct path {
  struct node **links[96];
  int depth;
};

static struct node **find_link(struct path *path, const void *key, void *const *rootp, __compar_fn_t compar) {
  struct node **link = (struct node **)rootp;
  path->depth = 0;
  for (int order; *link && (order = compar(key, (*link)->key));
       link = order < 0 ? &(*link)->left : &(*link)->right)
    path->links[path->depth++] = link;
  return link;
}

void *tfind(const void *key, void *const *rootp, __compar_fn_t compar) {
  struct path path;
  return rootp ? *find_link(&path, key, rootp, compar) : nullptr;
}

void *tsearch(const void *key, void **rootp, __compar_fn_t compar) {
  if (!rootp) return nullptr;
  struct path path;
  struct node **link = find_link(&path, key, rootp, compar), *node = *link;
  if (node || !(node = malloc(sizeof *node))) return node;
  *node = (struct node){.key = key, .level = 1};
  *link = node;
  while (path.depth--) {
    skew_subtree(path.links[path.depth]);
    split_subtree(path.links[path.depth]);
  }
  return node;
}

static void rebalance_after_removal(struct node **link) {
  struct node *node = *link;
  unsigned expected_level =
      (get_level(node->left) < get_level(node->right) ? get_level(node->left) : get_level(node->right)) + 1;
  if (expected_level < node->level) {
    node->level = expected_level;
    if (get_level(node->right) > expected_level) node->right->level = expected_level;
  }
  skew_subtree(link);
  skew_subtree(&(*link)->right);
  if ((*link)->right) skew_subtree(&(*link)->right->right);
  split_subtree(link);
  split_subtree(&(*link)->right);
}

void *tdelete(const void *key, void **rootp, __compar_fn_t compar) {
  if (!rootp) return nullptr;
  struct path path;
  struct node **link = find_link(&path, key, rootp, compar), *found = *link;
  if (!found) return nullptr;
  void *parent = path.depth ? (void *)*path.links[path.depth - 1] : (void *)rootp;
  if (found->left) {
    path.links[path.depth++] = link;
    for (link = &found->right; (*link)->left; link = &(*link)->left) path.links[path.depth++] = link;
    found->key = (*link)->key;
  }
  struct node *removed = *link;
  *link = removed->right;
  free(removed);
  while (path.depth--) rebalance_after_removal(path.links[path.depth]);
  return parent;
}

static void walk_subtree(const struct node *node, __action_fn_t action, int depth) {
  if (!node) return;
  if (!node->left && !node->right) return action(node, leaf, depth);
  action(node, preorder, depth);
  walk_subtree(node->left, action, depth + 1);
  action(node, postorder, depth);
  walk_subtree(node->right, action, depth + 1);
  action(node, endorder, depth);
}

void twalk(const void *root, __action_fn_t action) { walk_subtree(root, action, 0); }

void twalk_r(const void *root, void (*action)(const void *, VISIT, void *), void *closure) {
  const struct node *node = root;
  if (!node) return;
  if (!node->left && !node->right) return action(node, leaf, closure);
  action(node, preorder, closure);
  twalk_r(node->left, action, closure);
  action(node, postorder, closure);
  twalk_r(node->right, action, closure);
  action(node, endorder, closure);
}

void tdestroy(void *root, __free_fn_t free_key) {
  struct node *node = root;
  if (!node) return;
  tdestroy(node->left, free_key);
  tdestroy(node->right, free_key);
  free_key((void *)node->key);
  free(node);
}

// A hash table is implemented as a tree of entries. Unlike glibc's, it has no fixed capacity.
static int compare_entries(const void *a, const void *b) {
  return strcmp(((const ENTRY *)a)->key, ((const ENTRY *)b)->key);
}

// glibc's capacity is an unsigned prime.
int hcreate_r(size_t nel, struct hsearch_data *htab) {
  if (!htab->table && nel > UINT_MAX - 2) return errno = ENOMEM, 0;
  return !htab->table;
}

void hdestroy_r(struct hsearch_data *htab) {
  tdestroy(htab->table, free);
  htab->table = nullptr;
}

int hsearch_r(ENTRY item, ACTION action, ENTRY **retval, struct hsearch_data *htab) {
  ENTRY **found = tfind(&item, (void **)&htab->table, compare_entries);
  ENTRY *entry = !found && action == ENTER ? malloc(sizeof *entry) : nullptr;
  if (entry) {
    *entry = item;
    found = tsearch(entry, (void **)&htab->table, compare_entries);
    if (!found) free(entry);
  }
  *retval = found ? *found : nullptr;
  if (!found) errno = action == ENTER ? ENOMEM : ESRCH;
  return found != nullptr;
}

static struct hsearch_data global_table;

int hcreate(size_t nel) { return hcreate_r(nel, &global_table); }
void hdestroy(void) { hdestroy_r(&global_table); }

ENTRY *hsearch(ENTRY item, ACTION action) {
  ENTRY *result;
  hsearch_r(item, action, &result, &global_table);
  return result;
}
