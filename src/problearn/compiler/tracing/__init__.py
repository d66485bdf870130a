"""Recording a model's arithmetic by running it on symbols."""
