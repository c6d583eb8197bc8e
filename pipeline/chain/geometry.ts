/** The stages that move pixels and leave their colours alone. A "before" picture needs them to line up with "after". */
export const GEOMETRY_STAGES: readonly string[] = ['crop', 'rotate', 'flip', 'scale'];
