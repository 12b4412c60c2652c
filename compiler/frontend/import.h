/* The importer's parts. */
#ifndef FRONTEND_IMPORT_H
#define FRONTEND_IMPORT_H

#include "frontend/proto.h"

enum { DEEPEST_CALL = 64, DEEPEST_SUBGRAPH = 32, MOST_NODES = 1000000 };

typedef struct {
    Arena *arena;
    Table by_key;
} Functions;

Functions index_functions(Arena *arena, const Pb__Model *model);
/* NULL if the node is an operator. */
const Pb__Function *called_function(const Functions *functions, const Pb__Node *node);
/* Found without inlining anything. Saturates. */
int64_t inlined_node_count(const Functions *functions, const Pb__Graph *graph);

/* Leaves the name and any subgraph to the caller. */
Attribute import_attribute(Context *context, const Pb__Attribute *proto, const char *folder);
/* `name` is whose type it is, for messages. */
const Declaration *import_declaration(Context *context, const Pb__Type *proto, const char *name);
/* Puts each node after those that it reads, keeping the file's order where that allows. */
void sort_nodes(Context *context, OnnxGraph *graph);

/* The graph with only the outputs that --output or --state name, if --output is given. */
const Pb__Graph *with_wanted_outputs(Context *context, const Pb__Graph *proto, Words *all_names);
void drop_unread_nodes(Arena *arena, const Model *model);

/* A hash of the file, which identify_model ends after any external data. */
void *start_hash(Arena *arena, Bytes file);
Identity identify_model(Arena *arena, const Pb__Model *proto, OnnxGraph *graph, void *hash);

#endif
