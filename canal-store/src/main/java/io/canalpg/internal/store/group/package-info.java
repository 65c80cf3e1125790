/** Merging several sources into one store. */
@NullMarked
package io.canalpg.internal.store.group;

import org.jspecify.annotations.NullMarked;
