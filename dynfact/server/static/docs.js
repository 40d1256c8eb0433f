SwaggerUIBundle({ url: "openapi.json", dom_id: "#routes", validatorUrl: null });
