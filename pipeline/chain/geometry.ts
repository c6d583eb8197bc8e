import { STAGES } from '../stages/index.ts';

/** The stages that move pixels and leave their colours alone. A "before" picture needs them to line up with "after". */
export const GEOMETRY_STAGES: readonly string[] = [...STAGES.values()].flatMap(({ name, reshapes }) =>
  reshapes ? name : [],
);
